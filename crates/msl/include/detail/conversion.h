// Conversions that Metal has and C++ lacks. The rewriter wraps operands in some of them.
#pragma once

// A type without its qualifiers and address space.
template <class T> using __am_plain = __typeof_unqual__(T);

// Clang has no conversion between half and bfloat; float holds either exactly.
template <class T> constexpr decltype(auto) __am_widen(T&& value) {
    using Plain = __typeof_unqual__(value);
    if constexpr (__is_same(Plain, half) || __is_same(Plain, bfloat)) {
        return float(value);
    } else {
        return static_cast<T&&>(value);
    }
}

template <class To, class From> constexpr To __am_convert(From value) {
    if constexpr (sizeof(To) == 2 && sizeof(From) == 2) {
        return To(__am_widen(value));
    } else {
        return To(value);
    }
}

// Evaluating this instantiates the type that the pointer or reference T leads to.
template <class T>
constexpr bool __am_is_complete = requires { sizeof(__remove_pointer(__remove_reference_t(T))); };

// Its warning spells the type of an argument, for the error of a call that fails.
template <class T> __attribute__((deprecated)) constexpr T&& __am_argument(T&& value) {
    return static_cast<T&&>(value);
}

// Takes an operand out of its address space.
template <class T> constexpr T __am_load(T value) { return value; }

// Hides a value from constant folding. `__am_unfolded` stays constant where C++ demands that.
template <class T> T __am_unknown(T value) { return value; }
template <class T> constexpr T __am_unfolded(T value) {
    if consteval {
        return value;
    }
    return __am_unknown(value);
}

// `thread T`, for a T that is deduced: a pointer into another address space must not match.
template <class T> constexpr bool __am_is_thread = true;
template <class T> constexpr bool __am_is_thread<device T> = false;
// Deduction may have stripped the `const` that `constant` implies, so this matches without it.
template <class T> constexpr bool __am_is_thread<__attribute__((address_space(4))) T> = false;
template <class T> constexpr bool __am_is_thread<threadgroup T> = false;
template <class... T>
constexpr bool __am_are_thread = (__am_is_thread<__remove_reference_t(T)> && ...);
template <class T>
    requires __am_are_thread<T>
using __am_thread = T;
