// Where the members of a derived class start. The rewriter asks, in each class that has bases.
#pragma once

template <class Base> struct __am_padding_probe : Base {
    char __next;
};

// Whether clang would reuse the tail padding of a POD base, which Apple's ABI never does.
template <class Base> constexpr bool __am_loses_padding() {
    if constexpr (requires { requires __is_same(typename Base::__am_not_plain, Base); }) {
        return false;
    } else if constexpr (__is_pod(Base) && !__is_empty(Base)) {
        return sizeof(__am_padding_probe<Base>) == sizeof(Base);
    } else {
        return false;
    }
}

template <int = 0> constexpr size_t __am_alignment_after() { return 1; }

template <class Base, class... Rest> constexpr size_t __am_alignment_after() {
    if constexpr ((__is_empty(Rest) && ...)) {
        return __am_loses_padding<Base>() ? alignof(Base) : 1;
    } else {
        constexpr bool is_supported = !__am_loses_padding<Base>() ||
                                      ((__is_empty(Rest) || alignof(Rest) >= alignof(Base)) && ...);
        static_assert(is_supported, "another base class after one that ends in padding is not "
                                    "supported; make one of them a member");
        return __am_alignment_after<Rest...>();
    }
}
