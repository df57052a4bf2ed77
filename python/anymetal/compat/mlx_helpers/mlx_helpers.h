// The names that MLX has in scope for a custom kernel.

#include <metal_stdlib>
using namespace metal;

#if __METAL_VERSION__ >= 310
#include "mlx_bfloat.h"
#endif
#include "mlx_complex.h"
#include "mlx_indexing.h"

using float16_t = half;

#define MTL_CONST constant
#define MLX_MTL_PRAGMA_UNROLL _Pragma("clang loop unroll(full)")

template <bool first, typename A, typename B> struct ConditionalType {
    using type = conditional_t<first, A, B>;
};

template <typename T> struct WorkPerThread {
    static constant constexpr int n = 8 / sizeof(T);
};

template <typename T> struct Limits {
    static constant constexpr T finite_max = numeric_limits<T>::max();
    static constant constexpr T finite_min = numeric_limits<T>::lowest();
    static constant constexpr T max = numeric_limits<T>::has_infinity ? numeric_limits<T>::infinity() : finite_max;
    static constant constexpr T min = numeric_limits<T>::has_infinity ? T(-numeric_limits<T>::infinity()) : finite_min;
};

template <typename T> struct Limits<complex_t<T>> {
    static constant constexpr complex_t<T> max = {Limits<T>::max, Limits<T>::max};
    static constant constexpr complex_t<T> min = {Limits<T>::min, Limits<T>::min};
};

template <typename T, typename U> T ceildiv(T dividend, U divisor) { return (dividend + divisor - 1) / divisor; }

template <typename To, typename From> To cast_to(From value) { return To(value); }
template <> inline bool cast_to<bool, complex64_t>(complex64_t z) { return z.real != 0 || z.imag != 0; }

// The quotient undoes the rounding of 1 + x.
inline float log1p(float x) {
    volatile float sum = 1 + x;
    return sum == 1 || x == INFINITY ? x : precise::log(sum) * (x / (sum - 1));
}

inline complex64_t log1p(complex64_t z) {
    // Near zero, |1 + z|^2 - 1 is formed without the 1, which would swallow it.
    const float2 sum = {1 + z.real, z.imag};
    const float excess = z.real * (2 + z.real) + z.imag * z.imag;
    const float size = (abs(excess) < 0.5f ? log1p(excess) : precise::log(length_squared(sum))) / 2;
    return {size, precise::atan2(sum.y, sum.x)};
}

#if __METAL_VERSION__ >= 310
template <typename T, mlx_helpers::if_bfloat<T> = true> bfloat log1p(T x) { return bfloat(log1p(float(x))); }
#endif

// Metal's shuffles lack these types, which travel as others.
#define MLX_HELPERS_SHUFFLE(name, T, pack, unpack) \
    inline T name(T value, ushort lane) { return unpack(metal::name(pack(value), lane)); }
#define MLX_HELPERS_SHUFFLES(T, pack, unpack)                                        \
    MLX_HELPERS_SHUFFLE(simd_shuffle, T, pack, unpack)                               \
    MLX_HELPERS_SHUFFLE(simd_shuffle_down, T, pack, unpack)                          \
    MLX_HELPERS_SHUFFLE(simd_shuffle_up, T, pack, unpack)                            \
    inline T simd_shuffle_and_fill_up(T value, T fill, ushort lanes) {               \
        return unpack(metal::simd_shuffle_and_fill_up(pack(value), pack(fill), lanes)); \
    }
MLX_HELPERS_SHUFFLES(int64_t, as_type<uint2>, as_type<int64_t>)
MLX_HELPERS_SHUFFLES(uint64_t, as_type<uint2>, as_type<uint64_t>)
MLX_HELPERS_SHUFFLES(bool, uint, bool)
MLX_HELPERS_SHUFFLES(complex64_t, mlx_helpers::parts, complex64_t)
#undef MLX_HELPERS_SHUFFLE
#undef MLX_HELPERS_SHUFFLES
