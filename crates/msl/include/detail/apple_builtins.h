// Builtins of Apple's compiler that MLX calls to write its own bfloat overloads.
#pragma once

#include <metal_math>
#include <metal_simdgroup>

namespace __am {

METAL_FUNC uint simd_lane() { return __am_simd_lane(); }

} // namespace __am

#define __METAL_FAST_MATH__ true
#define __METAL_PRECISE_MATH__ false
#define __METAL_MAYBE_FAST_MATH__ bool(__AM_FAST_MATH__)

#define __AM_IN_MODE(is_fast, call) ((is_fast) ? ::metal::fast::call : ::metal::precise::call)

#define __metal_acos(x, is_fast) __AM_IN_MODE(is_fast, acos(x))
#define __metal_acosh(x, is_fast) __AM_IN_MODE(is_fast, acosh(x))
#define __metal_asin(x, is_fast) __AM_IN_MODE(is_fast, asin(x))
#define __metal_asinh(x, is_fast) __AM_IN_MODE(is_fast, asinh(x))
#define __metal_atan(x, is_fast) __AM_IN_MODE(is_fast, atan(x))
#define __metal_atanh(x, is_fast) __AM_IN_MODE(is_fast, atanh(x))
#define __metal_ceil(x, is_fast) __AM_IN_MODE(is_fast, ceil(x))
#define __metal_cos(x, is_fast) __AM_IN_MODE(is_fast, cos(x))
#define __metal_cosh(x, is_fast) __AM_IN_MODE(is_fast, cosh(x))
#define __metal_cospi(x, is_fast) __AM_IN_MODE(is_fast, cospi(x))
#define __metal_exp(x, is_fast) __AM_IN_MODE(is_fast, exp(x))
#define __metal_exp10(x, is_fast) __AM_IN_MODE(is_fast, exp10(x))
#define __metal_exp2(x, is_fast) __AM_IN_MODE(is_fast, exp2(x))
#define __metal_fabs(x, is_fast) __AM_IN_MODE(is_fast, fabs(x))
#define __metal_floor(x, is_fast) __AM_IN_MODE(is_fast, floor(x))
#define __metal_fract(x, is_fast) __AM_IN_MODE(is_fast, fract(x))
#define __metal_log(x, is_fast) __AM_IN_MODE(is_fast, log(x))
#define __metal_log10(x, is_fast) __AM_IN_MODE(is_fast, log10(x))
#define __metal_log2(x, is_fast) __AM_IN_MODE(is_fast, log2(x))
#define __metal_rint(x, is_fast) __AM_IN_MODE(is_fast, rint(x))
#define __metal_round(x, is_fast) __AM_IN_MODE(is_fast, round(x))
#define __metal_rsqrt(x, is_fast) __AM_IN_MODE(is_fast, rsqrt(x))
#define __metal_sin(x, is_fast) __AM_IN_MODE(is_fast, sin(x))
#define __metal_sinh(x, is_fast) __AM_IN_MODE(is_fast, sinh(x))
#define __metal_sinpi(x, is_fast) __AM_IN_MODE(is_fast, sinpi(x))
#define __metal_sqrt(x, is_fast) __AM_IN_MODE(is_fast, sqrt(x))
#define __metal_tan(x, is_fast) __AM_IN_MODE(is_fast, tan(x))
#define __metal_tanh(x, is_fast) __AM_IN_MODE(is_fast, tanh(x))
#define __metal_tanpi(x, is_fast) __AM_IN_MODE(is_fast, tanpi(x))
#define __metal_trunc(x, is_fast) __AM_IN_MODE(is_fast, trunc(x))
#define __metal_atan2(x, y, is_fast) __AM_IN_MODE(is_fast, atan2(x, y))
#define __metal_divide(x, y, is_fast) __AM_IN_MODE(is_fast, divide(x, y))
#define __metal_fmax(x, y, is_fast) __AM_IN_MODE(is_fast, fmax(x, y))
#define __metal_fmin(x, y, is_fast) __AM_IN_MODE(is_fast, fmin(x, y))
#define __metal_fmod(x, y, is_fast) __AM_IN_MODE(is_fast, fmod(x, y))
#define __metal_ldexp(x, y, is_fast) __AM_IN_MODE(is_fast, ldexp(x, y))
#define __metal_pow(x, y, is_fast) __AM_IN_MODE(is_fast, pow(x, y))
#define __metal_powr(x, y, is_fast) __AM_IN_MODE(is_fast, powr(x, y))
#define __metal_fmax3(x, y, z, is_fast) __AM_IN_MODE(is_fast, fmax3(x, y, z))
#define __metal_fmedian3(x, y, z, is_fast) __AM_IN_MODE(is_fast, fmedian3(x, y, z))
#define __metal_fmin3(x, y, z, is_fast) __AM_IN_MODE(is_fast, fmin3(x, y, z))
#define __metal_fma ::metal::fma
#define __metal_frexp(x, exponent) ::metal::frexp(x, *(exponent))
#define __metal_nextafter ::metal::nextafter

#define __metal_get_simdgroup_size(zero) decltype(zero)(32)
#define __metal_get_thread_index_in_simdgroup(zero) decltype(zero)(::__am::simd_lane())
#define __metal_simd_broadcast ::metal::simd_broadcast
#define __metal_simd_max ::metal::simd_max
#define __metal_simd_min ::metal::simd_min
#define __metal_simd_prefix_exclusive_product ::metal::simd_prefix_exclusive_product
#define __metal_simd_prefix_exclusive_sum ::metal::simd_prefix_exclusive_sum
#define __metal_simd_prefix_inclusive_product ::metal::simd_prefix_inclusive_product
#define __metal_simd_prefix_inclusive_sum ::metal::simd_prefix_inclusive_sum
#define __metal_simd_product ::metal::simd_product
#define __metal_simd_shuffle ::metal::simd_shuffle
#define __metal_simd_shuffle_and_fill_down ::metal::simd_shuffle_and_fill_down
#define __metal_simd_shuffle_and_fill_up ::metal::simd_shuffle_and_fill_up
#define __metal_simd_shuffle_down ::metal::simd_shuffle_down
#define __metal_simd_shuffle_rotate_down ::metal::simd_shuffle_rotate_down
#define __metal_simd_shuffle_rotate_up ::metal::simd_shuffle_rotate_up
#define __metal_simd_shuffle_up ::metal::simd_shuffle_up
#define __metal_simd_shuffle_xor ::metal::simd_shuffle_xor
#define __metal_simd_sum ::metal::simd_sum
// MLX passes it a float.
#define __metal_simd_xor(x) \
    __builtin_bit_cast(decltype(x), ::metal::simd_xor(__builtin_bit_cast(uint, x)))
