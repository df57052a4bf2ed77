// exp, exp2 and exp10 of a float, each as 2^n * 2^f with n whole and f in [0, 1].
//
// Rounding n down, rather than to nearest, makes its range that of a float's exponent field, so
// that overflow to infinity and underflow to zero need no cases of their own.
#pragma once

#include <detail/float_bits.h>

namespace __am {

// 2^n for a whole n in [-127, 128]; the two ends give zero and infinity.
METAL_FUNC float power_of_two(float n) {
    __AM_AS_WRITTEN
    return __am_float(__am_bits(n + (__AM_ROUNDER + 127.0f)) << 23);
}

// 2^f on [0, 1], to a relative error of 1e-7.
METAL_FUNC float rough_exp2_fraction(float f) {
    __AM_AS_WRITTEN
    return __am_poly6(f, 1.0f, 0.6931517f, 0.24015956f, 0.055817712f, 0.008992272f, 0.0018787408f);
}

// 2^f on [0, 1], to a relative error of 3e-9.
METAL_FUNC float exp2_fraction(float f) {
    __AM_AS_WRITTEN
    return __am_poly7(f, 1.0f, 0.693147f, 0.24023f, 0.055481624f, 0.009683723f, 0.0012384559f,
                      0.00021920004f);
}

// 2^(x * scale), for a positive scale.
METAL_FUNC float rough_scaled_exp2(float x, float scale) {
    __AM_AS_WRITTEN
    if (__am_has_native_math()) return __am_native_exp2(x * scale);
    x = limit(x, -126.5f / scale, 128.5f / scale);
    float n = __builtin_floorf(x * scale);
    return rough_exp2_fraction(__am_fma(x, scale, -n)) * power_of_two(n);
}

// 2^(x * (high + low) - shift), for a whole shift.
METAL_FUNC float scaled_exp2(float x, float high, float low, float shift) {
    __AM_AS_WRITTEN
    x = limit(x, (shift - 126.5f) / high, (shift + 128.5f) / high);
    float n = __builtin_floorf(x * high);
    return exp2_fraction(__am_fma(x, low, __am_fma(x, high, -n))) * power_of_two(n - shift);
}

// e^x / 2^shift, which is finite for some x whose e^x is not.
METAL_FUNC float shifted_exp(float x, float shift) {
    return scaled_exp2(x, 1.442695f, 1.925963e-8f, shift);
}

} // namespace __am

namespace metal::fast {

METAL_FUNC float exp(float x) { return __am::rough_scaled_exp2(x, 1.442695f); }
METAL_FUNC float exp2(float x) { return __am::rough_scaled_exp2(x, 1.0f); }
METAL_FUNC float exp10(float x) { return __am::rough_scaled_exp2(x, 3.321928f); }

} // namespace metal::fast

namespace metal::precise {

METAL_FUNC float exp(float x) { return __am::shifted_exp(x, 0.0f); }
METAL_FUNC float exp2(float x) { return __am::scaled_exp2(x, 1.0f, 0.0f, 0.0f); }
METAL_FUNC float exp10(float x) { return __am::scaled_exp2(x, 3.321928f, 7.059537e-8f, 0.0f); }

} // namespace metal::precise
