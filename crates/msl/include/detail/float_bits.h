// What the scalar float algorithms share: bit access, polynomials and rounding tricks.
//
// The algorithms are vectorised across threads, so they compute every case and then select.
// Their polynomials are minimax fits with coefficients rounded to float.
#pragma once

#include <metal_types>

// Opens a function body whose arithmetic must be done as written, whatever the math mode.
#define __AM_AS_WRITTEN _Pragma("float_control(precise, on)") _Pragma("clang fp contract(off)")

extern "C" {
float __am_fast_rsqrt(float);
bool __am_has_native_math();
float __am_native_exp2(float);
float __am_native_log2(float);
float __am_native_sin(float);
float __am_native_cos(float);
}

// Macros rather than functions, so that unoptimised code pays for no calls.
#define __am_bits(x) __builtin_bit_cast(uint, x)
#define __am_float(bits) __builtin_bit_cast(float, uint(bits))
#define __am_fma __builtin_elementwise_fma
#define __am_sqrt __builtin_elementwise_sqrt
#define __am_abs __builtin_fabsf
#define __am_copysign __builtin_copysignf
#define __AM_INFINITY __builtin_inff()
#define __AM_NAN __builtin_nanf("")
#define __AM_SMALLEST_NORMAL 0x1p-126f

// Added to a float below 2^22 in magnitude, leaves its nearest integer in the low bits.
#define __AM_ROUNDER 0x1.8p23f

// Polynomials in x by Horner's rule, named by their count of coefficients, the constant first.
#define __am_poly2(x, c, d) __am_fma(d, x, c)
#define __am_poly3(x, c, ...) __am_fma(__am_poly2(x, __VA_ARGS__), x, c)
#define __am_poly4(x, c, ...) __am_fma(__am_poly3(x, __VA_ARGS__), x, c)
#define __am_poly5(x, c, ...) __am_fma(__am_poly4(x, __VA_ARGS__), x, c)
#define __am_poly6(x, c, ...) __am_fma(__am_poly5(x, __VA_ARGS__), x, c)
#define __am_poly7(x, c, ...) __am_fma(__am_poly6(x, __VA_ARGS__), x, c)
#define __am_poly8(x, c, ...) __am_fma(__am_poly7(x, __VA_ARGS__), x, c)
#define __am_poly9(x, c, ...) __am_fma(__am_poly8(x, __VA_ARGS__), x, c)

namespace __am {

// Unlike clamp, lets NaN through.
METAL_FUNC float limit(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

// Negates x if the top bit of `sign` is set.
METAL_FUNC float flip_sign(float x, uint sign) {
    return __am_float(__am_bits(x) ^ (sign & 0x80000000u));
}

} // namespace __am
