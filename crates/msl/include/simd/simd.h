// The names under which host code shares vectors and matrices with kernels.
#pragma once

#define __AM_SIMD_VECTOR(name) typedef name simd_##name;
#define __AM_SIMD_VECTORS(T)                  \
    typedef T simd_##T##1;                    \
    __AM_SIMD_VECTOR(T##2)                    \
    __AM_SIMD_VECTOR(T##3)                    \
    __AM_SIMD_VECTOR(T##4)                    \
    typedef packed_##T##2 simd_packed_##T##2; \
    typedef packed_##T##4 simd_packed_##T##4;

__AM_SIMD_VECTORS(char)
__AM_SIMD_VECTORS(uchar)
__AM_SIMD_VECTORS(short)
__AM_SIMD_VECTORS(ushort)
__AM_SIMD_VECTORS(int)
__AM_SIMD_VECTORS(uint)
__AM_SIMD_VECTORS(long)
__AM_SIMD_VECTORS(ulong)
__AM_SIMD_VECTORS(half)
__AM_SIMD_VECTORS(float)

#define __AM_SIMD_MATRIX(name) typedef metal::name simd_##name, matrix_##name;
#define __AM_SIMD_MATRICES(prefix) \
    __AM_SIMD_MATRIX(prefix##x2)   \
    __AM_SIMD_MATRIX(prefix##x3)   \
    __AM_SIMD_MATRIX(prefix##x4)

__AM_SIMD_MATRICES(half2)
__AM_SIMD_MATRICES(half3)
__AM_SIMD_MATRICES(half4)
__AM_SIMD_MATRICES(float2)
__AM_SIMD_MATRICES(float3)
__AM_SIMD_MATRICES(float4)
