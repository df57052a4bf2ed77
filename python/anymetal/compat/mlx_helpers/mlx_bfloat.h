// MLX's overloads for bfloat. Each computes in float, and rounds its result to bfloat.

using bfloat16_t = bfloat;

inline ushort bfloat16_to_uint16(bfloat x) { return as_type<ushort>(x); }
inline bfloat uint16_to_bfloat16(ushort bits) { return as_type<bfloat>(bits); }

namespace mlx_helpers {

template <typename T> constant constexpr bool is_bfloat = is_same_v<T, bfloat>;
template <typename T> constant constexpr bool becomes_bfloat = is_bfloat<T> || is_integral_v<T>;

// For arguments with a bfloat among them, and none that would make the call one of floats.
template <typename A, typename B = A, typename C = A>
using if_bfloat = enable_if_t<(is_bfloat<A> || is_bfloat<B> || is_bfloat<C>) && becomes_bfloat<A> &&
                                  becomes_bfloat<B> && becomes_bfloat<C>,
                              bool>;

template <typename T> float widen(T x) { return float(bfloat(x)); }

} // namespace mlx_helpers

#define UNARY(name) \
    template <typename A, mlx_helpers::if_bfloat<A> = true> bfloat name(A a) { return bfloat(name(float(a))); }
#define BINARY(name)                                                                               \
    template <typename A, typename B, mlx_helpers::if_bfloat<A, B> = true> bfloat name(A a, B b) { \
        return bfloat(name(mlx_helpers::widen(a), mlx_helpers::widen(b)));                         \
    }
#define TERNARY(name)                                                                             \
    template <typename A, typename B, typename C, mlx_helpers::if_bfloat<A, B, C> = true>         \
    bfloat name(A a, B b, C c) {                                                                  \
        return bfloat(name(mlx_helpers::widen(a), mlx_helpers::widen(b), mlx_helpers::widen(c))); \
    }
#define MATH_FUNCTIONS \
    UNARY(abs) UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil) UNARY(cos) \
    UNARY(cosh) UNARY(cospi) UNARY(exp) UNARY(exp10) UNARY(exp2) UNARY(fabs) UNARY(floor) UNARY(fract) \
    UNARY(log) UNARY(log10) UNARY(log2) UNARY(rint) UNARY(round) UNARY(rsqrt) UNARY(sin) UNARY(sinh) \
    UNARY(sinpi) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tanpi) UNARY(trunc) \
    BINARY(atan2) BINARY(divide) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(max) BINARY(min) \
    BINARY(nextafter) BINARY(pow) BINARY(powr) \
    TERNARY(fma) TERNARY(fmax3) TERNARY(fmedian3) TERNARY(fmin3) TERNARY(max3) TERNARY(median3) TERNARY(min3) \
    template <typename A, mlx_helpers::if_bfloat<A> = true> bfloat frexp(A a, thread int& exponent) { \
        return bfloat(frexp(float(a), exponent));                                                     \
    }                                                                                                 \
    template <typename A, mlx_helpers::if_bfloat<A> = true> bfloat ldexp(A a, int exponent) {         \
        return bfloat(ldexp(float(a), exponent));                                                     \
    }

// A 64-bit integer, which Metal's SIMD-group functions lack, must not be rounded to fit these.
#define NOT_FOR_LONGS(name)                                                                                  \
    template <typename T, typename... Rest, enable_if_t<is_integral_v<T> && sizeof(T) == 8, bool> = true> \
    void name(T, Rest...) = delete;
#define REDUCTION(name) \
    NOT_FOR_LONGS(name) \
    inline bfloat name(bfloat x) { return bfloat(name(float(x))); }
#define SHUFFLE(name) \
    inline bfloat name(bfloat x, ushort lane) { return as_type<bfloat>(name(as_type<ushort>(x), lane)); }
#define FILLING_SHUFFLE(name)                                                                 \
    inline bfloat name(bfloat x, bfloat fill, ushort lanes) {                                 \
        return as_type<bfloat>(name(as_type<ushort>(x), as_type<ushort>(fill), lanes));       \
    }                                                                                         \
    inline bfloat name(bfloat x, bfloat fill, ushort lanes, ushort span) {                    \
        return as_type<bfloat>(name(as_type<ushort>(x), as_type<ushort>(fill), lanes, span)); \
    }

namespace metal {

namespace fast {
MATH_FUNCTIONS
}
namespace precise {
MATH_FUNCTIONS
}
MATH_FUNCTIONS

REDUCTION(simd_max) REDUCTION(simd_min) REDUCTION(simd_product) REDUCTION(simd_sum)
REDUCTION(simd_prefix_exclusive_product) REDUCTION(simd_prefix_exclusive_sum)
REDUCTION(simd_prefix_inclusive_product) REDUCTION(simd_prefix_inclusive_sum)

SHUFFLE(simd_broadcast) SHUFFLE(simd_shuffle) SHUFFLE(simd_shuffle_down) SHUFFLE(simd_shuffle_up)
SHUFFLE(simd_shuffle_rotate_down) SHUFFLE(simd_shuffle_rotate_up) SHUFFLE(simd_shuffle_xor)
FILLING_SHUFFLE(simd_shuffle_and_fill_down) FILLING_SHUFFLE(simd_shuffle_and_fill_up)

// The other shuffles have overloads for them.
NOT_FOR_LONGS(simd_broadcast) NOT_FOR_LONGS(simd_shuffle_xor) NOT_FOR_LONGS(simd_shuffle_and_fill_down)
NOT_FOR_LONGS(simd_shuffle_rotate_down) NOT_FOR_LONGS(simd_shuffle_rotate_up)

} // namespace metal

#undef UNARY
#undef BINARY
#undef TERNARY
#undef MATH_FUNCTIONS
#undef NOT_FOR_LONGS
#undef REDUCTION
#undef SHUFFLE
#undef FILLING_SHUFFLE
