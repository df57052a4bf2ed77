// The vectors and matrices that hosts share with kernels, in Metal's layout, and basic arithmetic.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define AM_SDK_INLINE static inline __attribute__((overloadable))

#define AM_SDK_VECTOR(name, scalar, length) \
    typedef scalar simd_##name##length __attribute__((ext_vector_type(length))); \
    typedef simd_##name##length vector_##name##length;
#define AM_SDK_PACKED(name, scalar, length) \
    typedef scalar simd_packed_##name##length __attribute__((ext_vector_type(length), aligned(sizeof(scalar))));
#define AM_SDK_VECTORS(name, scalar) \
    AM_SDK_VECTOR(name, scalar, 2) AM_SDK_VECTOR(name, scalar, 3) AM_SDK_VECTOR(name, scalar, 4) \
    AM_SDK_VECTOR(name, scalar, 8) AM_SDK_PACKED(name, scalar, 2) AM_SDK_PACKED(name, scalar, 4) \
    AM_SDK_INLINE simd_##name##2 simd_make_##name##2(scalar x, scalar y) { return (simd_##name##2){x, y}; } \
    AM_SDK_INLINE simd_##name##3 simd_make_##name##3(scalar x, scalar y, scalar z) { return (simd_##name##3){x, y, z}; } \
    AM_SDK_INLINE simd_##name##3 simd_make_##name##3(simd_##name##4 v) { return v.xyz; } \
    AM_SDK_INLINE simd_##name##4 simd_make_##name##4(scalar x, scalar y, scalar z, scalar w) { return (simd_##name##4){x, y, z, w}; } \
    AM_SDK_INLINE simd_##name##4 simd_make_##name##4(simd_##name##3 v, scalar w) { return (simd_##name##4){v.x, v.y, v.z, w}; }
#define AM_SDK_SCALARS(each) \
    each(char, signed char) each(uchar, unsigned char) each(short, short) each(ushort, unsigned short) \
    each(int, int) each(uint, unsigned) each(long, long) each(ulong, unsigned long) \
    each(half, _Float16) each(float, float) each(double, double)
AM_SDK_SCALARS(AM_SDK_VECTORS)

#define AM_SDK_GEOMETRY(length) \
    AM_SDK_INLINE float simd_reduce_add(simd_float##length v) { \
        float sum = 0; \
        for (int i = 0; i < length; ++i) sum += v[i]; \
        return sum; \
    } \
    AM_SDK_INLINE float simd_dot(simd_float##length a, simd_float##length b) { return simd_reduce_add(a * b); } \
    AM_SDK_INLINE float simd_length_squared(simd_float##length v) { return simd_dot(v, v); } \
    AM_SDK_INLINE float simd_length(simd_float##length v) { return sqrtf(simd_dot(v, v)); } \
    AM_SDK_INLINE float simd_distance(simd_float##length a, simd_float##length b) { return simd_length(a - b); } \
    AM_SDK_INLINE simd_float##length simd_normalize(simd_float##length v) { return v / simd_length(v); } \
    AM_SDK_INLINE simd_float##length simd_abs(simd_float##length v) { return __builtin_elementwise_abs(v); } \
    AM_SDK_INLINE simd_float##length simd_min(simd_float##length a, simd_float##length b) { return __builtin_elementwise_minnum(a, b); } \
    AM_SDK_INLINE simd_float##length simd_max(simd_float##length a, simd_float##length b) { return __builtin_elementwise_maxnum(a, b); } \
    AM_SDK_INLINE simd_float##length simd_clamp(simd_float##length v, simd_float##length low, simd_float##length high) { return simd_min(simd_max(v, low), high); } \
    AM_SDK_INLINE simd_float##length simd_mix(simd_float##length a, simd_float##length b, simd_float##length t) { return a + t * (b - a); }
AM_SDK_GEOMETRY(2)
AM_SDK_GEOMETRY(3)
AM_SDK_GEOMETRY(4)

AM_SDK_INLINE simd_float3 simd_cross(simd_float3 a, simd_float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

#define AM_SDK_MATRIX(width, height) \
    typedef struct { simd_float##height columns[width]; } simd_float##width##x##height, matrix_float##width##x##height; \
    AM_SDK_INLINE simd_float##height simd_mul(simd_float##width##x##height m, simd_float##width v) { \
        simd_float##height sum = 0; \
        for (int i = 0; i < width; ++i) sum += m.columns[i] * v[i]; \
        return sum; \
    }
#define AM_SDK_MATRICES(size) \
    AM_SDK_MATRIX(2, size) AM_SDK_MATRIX(3, size) AM_SDK_MATRIX(4, size) \
    AM_SDK_INLINE simd_float##size##x##size simd_mul(simd_float##size##x##size a, simd_float##size##x##size b) { \
        for (int i = 0; i < size; ++i) b.columns[i] = simd_mul(a, b.columns[i]); \
        return b; \
    } \
    AM_SDK_INLINE simd_float##size##x##size simd_transpose(simd_float##size##x##size m) { \
        simd_float##size##x##size result = m; \
        for (int i = 0; i < size; ++i) for (int j = 0; j < size; ++j) result.columns[i][j] = m.columns[j][i]; \
        return result; \
    }
AM_SDK_MATRICES(2)
AM_SDK_MATRICES(3)
AM_SDK_MATRICES(4)

static const simd_float2x2 matrix_identity_float2x2 = {{{1, 0}, {0, 1}}};
static const simd_float3x3 matrix_identity_float3x3 = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
static const simd_float4x4 matrix_identity_float4x4 = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};

#ifdef __cplusplus
namespace simd {
#define AM_SDK_ALIASES(name, scalar) \
    typedef simd_##name##2 name##2; typedef simd_##name##3 name##3; typedef simd_##name##4 name##4;
AM_SDK_SCALARS(AM_SDK_ALIASES)
typedef simd_float2x2 float2x2;
typedef simd_float3x3 float3x3;
typedef simd_float4x4 float4x4;

#define AM_SDK_FORWARD(name) \
    template <class... Arguments> auto name(Arguments... arguments) -> decltype(simd_##name(arguments...)) { \
        return simd_##name(arguments...); \
    }
AM_SDK_FORWARD(dot) AM_SDK_FORWARD(cross) AM_SDK_FORWARD(length) AM_SDK_FORWARD(length_squared)
AM_SDK_FORWARD(distance) AM_SDK_FORWARD(normalize) AM_SDK_FORWARD(abs) AM_SDK_FORWARD(min) AM_SDK_FORWARD(max)
AM_SDK_FORWARD(clamp) AM_SDK_FORWARD(mix) AM_SDK_FORWARD(transpose) AM_SDK_FORWARD(reduce_add)
} // namespace simd
#endif
