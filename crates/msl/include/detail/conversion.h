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

// Asking instantiates what the pointer or reference T leads to.
template <class T>
constexpr bool __am_is_complete = requires { sizeof(__remove_pointer(__remove_reference_t(T))); };

// Takes an operand out of its address space, and keeps clang from folding an operation on it.
template <class T> constexpr T __am_load(T value) { return value; }

// `thread T`, for a T that is deduced: a pointer into another address space must not match.
template <class T> constexpr bool __am_is_thread = true;
template <class T> constexpr bool __am_is_thread<device T> = false;
template <class T> constexpr bool __am_is_thread<constant T> = false;
template <class T> constexpr bool __am_is_thread<threadgroup T> = false;
template <class T>
    requires __am_is_thread<T>
using __am_thread = T;
