// Lifts a scalar function to the family that the specification writes as `T f(T, ...)`.
//
// Declaring each member would cost every compile thousands of declarations. One template per name
// stands for them: it works out T from the arguments and drops out unless T is of a listed kind.
#pragma once

#include <metal_type_traits>

namespace __am {

// Kinds of scalar, as bits. Those of their vectors lie eight bits higher.
enum : uint {
    floats = 1,
    halves = 2,
    bfloats = 4,
    bools = 8,
    shorts = 16, // 8 and 16 bits
    ints = 32,
    longs = 64,
    integers = shorts | ints | longs,
    reals = floats | halves,
};
#define __am_vectors(kinds) ((kinds) << 8)
#define __am_any_size(kinds) ((kinds) * 0x101)

template <class T> constexpr uint scalar_kind() {
    if constexpr (__is_same(T, bool)) return bools;
    else if constexpr (__is_integral(T))
        return sizeof(T) < 4 ? shorts : sizeof(T) == 4 ? ints : longs;
    else
        return __is_same(T, float) * floats + __is_same(T, half) * halves +
               __is_same(T, bfloat) * bfloats;
}

template <class T> struct shape {
    using element = T;
    using unpacked = T;
    template <class E> using with = E;
    enum : uint { size = 0, kind = scalar_kind<T>() };
};
template <class T, int N> struct shape<metal::vec<T, N>> {
    using element = T;
    using unpacked = metal::vec<T, N>;
    template <class E> using with = metal::vec<E, N>;
    enum : uint { size = N, kind = N >= 2 && N <= 4 ? __am_vectors(scalar_kind<T>()) : 0 };
};
template <class T, int N> struct shape<metal::packed_vec<T, N>> : shape<metal::vec<T, N>> {};

template <class T> using element = typename shape<T>::element;
// The scalar or vector that is to E as T is to its element.
template <class T, class E> using with_element = typename shape<T>::template with<E>;

template <class T, class> struct first {
    using type = T;
};
// T once for each member of a pack, or T where it must not be deduced.
template <class T, class Other = void> using always = typename first<T, Other>::type;

// The type that scalars take together: their own if they agree, else that of their sum.
template <class, class... A> struct sum_type {
    using type = void;
};
template <class... A> struct sum_type<decltype(void((+metal::declval<A>() + ...))), A...> {
    using type = decltype((+metal::declval<A>() + ...));
};
template <class A, class... Rest> auto scalar_type() {
    if constexpr (shape<A>::kind != 0 && (__is_same(A, Rest) && ...)) return first<A, void>();
    else return sum_type<void, A, Rest...>();
}

// The T of a call: its first vector, unpacked, if it has one.
template <class Scalars, class... A> struct operand;
template <class... S> struct operand<void(S...)> {
    using type = typename decltype(scalar_type<S...>())::type;
};
template <class... S, class A, class... Rest>
struct operand<void(S...), A, Rest...>
    : metal::conditional_t<shape<A>::size != 0, first<typename shape<A>::unpacked, void>,
                           operand<void(S..., A), Rest...>> {};

template <uint Kinds, class T, class... A>
using checked = metal::enable_if_t<(shape<T>::kind & Kinds) && (__is_convertible(A, T) && ...), T>;

// T, if it is of one of the kinds and all the arguments convert to it.
template <uint Kinds, class... A>
using overload = checked<Kinds, typename operand<void(), A...>::type, A...>;

// Applies a scalar function to scalars, or to the matching components of vectors.
template <class R, auto function, class... A> METAL_FUNC R map(A... a) {
    using E = element<R>;
    if constexpr (shape<R>::size == 0) {
        return R(function(a...));
    } else if constexpr (shape<R>::size == 2) {
        return R(E(function(a.x...)), E(function(a.y...)));
    } else if constexpr (shape<R>::size == 3) {
        return R(E(function(a.x...)), E(function(a.y...)), E(function(a.z...)));
    } else {
        return R(E(function(a.x...)), E(function(a.y...)), E(function(a.z...)),
                 E(function(a.w...)));
    }
}

} // namespace __am

#define __AM_EACH_1(prefix) prefix a
#define __AM_EACH_2(prefix) prefix a, prefix b
#define __AM_EACH_3(prefix) prefix a, prefix b, prefix c

// Declares `T name(T, ...)`, given a scalar function that may mention the element type E.
//
// The first template takes arguments that agree. Being constrained, it beats a user's template of
// the same name, as Metal's plain overloads do. The second converts any others.
#define __AM_LIFT(name, arity, kinds, ...)                                                     \
    template <class T>                                                                         \
        requires((__am::shape<T>::kind & (kinds)) != 0)                                        \
    METAL_FUNC typename __am::shape<T>::unpacked name(__AM_EACH_##arity(T)) {                  \
        using E [[maybe_unused]] = __am::element<T>;                                           \
        return __am::map<typename __am::shape<T>::unpacked, __VA_ARGS__>(__AM_EACH_##arity()); \
    }                                                                                          \
    template <class... A>                                                                      \
    METAL_FUNC __am::overload<(sizeof...(A) == arity) * (kinds), A...> name(A... a) {          \
        return name(__am::overload<kinds, A...>(a)...);                                        \
    }

// The same for a scalar function of floats, which may be overloaded. The cast depends on T so that
// clang chooses among the overloads only for a call that needs it.
#define __AM_LIFT_FLOAT(name, arity, kinds, function) \
    __AM_LIFT(name, arity, kinds,                     \
              static_cast<__am::always<float, T> (*)(__AM_EACH_##arity(float))>(function))

#if __AM_FAST_MATH__
#define __AM_DEFAULT_MATH fast
#else
#define __AM_DEFAULT_MATH precise
#endif

// Given the scalar `fast::name`, completes a family that is the same in every math mode. `fast` and
// `precise` have only floats, so a half passed to them gives a float; `metal` has halves too.
#define __AM_FLOAT_FAMILY(name, arity)                             \
    namespace fast {                                               \
    __AM_LIFT_FLOAT(name, arity, __am_vectors(__am::floats), name) \
    }                                                              \
    namespace precise {                                            \
    using fast::name;                                              \
    }                                                              \
    using fast::name;
#define __AM_FAMILY(name, arity)   \
    __AM_FLOAT_FAMILY(name, arity) \
    __AM_LIFT_FLOAT(name, arity, __am_any_size(__am::halves), fast::name)

// A function that integers have too. C++ ranks converting a bfloat to int as high as to float, so it
// gets an overload that converts to float.
#define __AM_SHARED_FAMILY(name, arity)                                                           \
    __AM_FAMILY(name, arity)                                                                      \
    template <class... A>                                                                         \
    METAL_FUNC __am::always<float, __am::overload<(sizeof...(A) == arity) * __am::bfloats, A...>> \
    name(A... a) {                                                                                \
        return fast::name(float(a)...);                                                           \
    }
