// Shifts of scalars, whose count wraps at the width. The rewriter turns `a << b` into
// `a << mark::here << b`, so that these operators see both operands.
#pragma once

namespace __am_shifts {

enum class mark { here };

template <class T> constexpr bool is_integer = __is_integral(T) || __is_enum(T);

template <class T> constexpr auto storage() {
    if constexpr (__is_enum(T)) return static_cast<__underlying_type(T)>(0);
    else return T();
}

// The source's own operators may be templates that accept anything.
#define __AM_PREFERRED __attribute__((enable_if(true, "")))

#define __AM_COUNT(op)                                                                    \
    template <class B> __AM_PREFERRED friend constexpr auto operator op(type left, B b) { \
        if constexpr (requires { operator op(T(left), b); }) {                            \
            return T(left) op b;                                                          \
        } else if constexpr (requires { b & 1; } && !__is_class(decltype(T(left) op b))) { \
            return T(left) op(b & (sizeof(+T(left)) * 8 - 1));                            \
        } else {                                                                          \
            return T(left) op b;                                                          \
        }                                                                                 \
    }

// A left operand of type T. An enumeration is passed in a register, where a struct would not be.
template <class T> struct operand {
    enum class type : decltype(storage<T>()) {};
    __AM_COUNT(<<)
    __AM_COUNT(>>)
};

// Any other type passes through, so that its own operator gets the count as if there were no mark.
#define __AM_MARK(op)                                                           \
    template <class T>                                                          \
        requires is_integer<T>                                                  \
    __AM_PREFERRED constexpr auto operator op(T left, mark) {                   \
        return typename operand<T>::type(left);                                 \
    }                                                                           \
    template <class T>                                                          \
        requires(!is_integer<__am_plain<__remove_reference_t(T)>>)              \
    __AM_PREFERRED constexpr T&& operator op(T&& left, mark) {                  \
        return static_cast<T&&>(left);                                          \
    }
__AM_MARK(<<)
__AM_MARK(>>)

#undef __AM_MARK
#undef __AM_COUNT
#undef __AM_PREFERRED

} // namespace __am_shifts

// The count of `a <<= b`, which the rewriter turns into `a <<= __am_shift_count<decltype(a)>() = b`.
template <class Target> struct __am_shift_count {
    using T = __am_plain<__remove_reference_t(Target)>;

    template <class B> constexpr auto operator=(B count) const {
        if constexpr (__is_integral(T) && __is_convertible(B, long)) {
            return count & (sizeof(+T()) * 8 - 1);
        } else {
            return count;
        }
    }
};
