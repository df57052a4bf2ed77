// The names that MLX has in scope for a custom kernel.

#include <metal_stdlib>
using namespace metal;

using float16_t = half;
using bfloat16_t = bfloat;

#define MLX_MTL_PRAGMA_UNROLL _Pragma("clang loop unroll(full)")

struct alignas(8) complex64_t {
    float real, imag;
};

template <typename T> struct Limits {
    static constant constexpr T finite_max = numeric_limits<T>::max();
    static constant constexpr T finite_min = numeric_limits<T>::lowest();
    static constant constexpr T max = numeric_limits<T>::has_infinity ? numeric_limits<T>::infinity() : finite_max;
    static constant constexpr T min = numeric_limits<T>::has_infinity ? T(-numeric_limits<T>::infinity()) : finite_min;
};

template <typename T, typename U> T ceildiv(T dividend, U divisor) { return (dividend + divisor - 1) / divisor; }

// Where the element with this row-major number lies in a strided array.
template <typename Index = int64_t, typename Number>
Index elem_to_loc(Number number, constant const int* shape, constant const int64_t* strides, int ndim) {
    Index rest = number, place = 0;
    while (ndim-- > 0) {
        place += rest % shape[ndim] * Index(strides[ndim]);
        rest /= shape[ndim];
    }
    return place;
}

// The quotient undoes the rounding of 1 + x.
inline float log1p(float x) {
    volatile float sum = 1 + x;
    return sum == 1 || x == INFINITY ? x : precise::log(sum) * (x / (sum - 1));
}
