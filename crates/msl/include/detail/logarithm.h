// log, log2 and log10 of a float, from x = 2^e * (1 + f) with 1 + f in [sqrt(1/2), sqrt(2)).
#pragma once

#include <detail/float_bits.h>

namespace __am {

// e and f as above, for a positive normal x.
METAL_FUNC float log_exponent(float x) { return float(int(__am_bits(x) - 0x3f3504f3u) >> 23); }
METAL_FUNC float log_fraction(float x) {
    __AM_AS_WRITTEN
    uint exponent = (__am_bits(x) - 0x3f3504f3u) & 0xff800000u;
    return __am_float(__am_bits(x) - exponent) - 1.0f;
}

// `result` if x is positive and normal, else the logarithm that x has in every base.
METAL_FUNC float log_special_cases(float x, float result) {
    __AM_AS_WRITTEN
    result = x < __AM_INFINITY ? result : x;
    result = x < __AM_SMALLEST_NORMAL ? -__AM_INFINITY : result;
    return x < 0.0f ? __AM_NAN : result;
}

// (log(1 + f) - f) / f^2, which gives the logarithm to a relative error of 5e-9.
METAL_FUNC float log_tail(float f) {
    __AM_AS_WRITTEN
    return __am_poly9(f, -0.49999988f, 0.33333322f, -0.2500161f, 0.20002225f, -0.16608599f,
                      0.14176227f, -0.13241404f, 0.12942311f, -0.07674254f);
}

// The logarithm in the base where log(2) is `of_two` and log(e) is `of_e`.
METAL_FUNC float scaled_log(float x, float of_two, float of_e) {
    __AM_AS_WRITTEN
    float f = log_fraction(x);
    float fraction = __am_fma(f, of_e, log_tail(f) * (f * f * of_e));
    return log_special_cases(x, __am_fma(log_exponent(x), of_two, fraction));
}

// log(1 + x) for x >= 0, accurate for small x.
METAL_FUNC float log_one_plus(float x) {
    __AM_AS_WRITTEN
    float sum = 1.0f + x;
    float lost = (x - (sum - 1.0f)) / sum;
    return scaled_log(sum, 0.6931472f, 1.0f) + (x < 0x1p24f ? lost : 0.0f);
}

} // namespace __am

namespace metal::fast {

// NVIDIA's instruction just misses the bound of log2, and near 1 its error is absolute, which pow
// would multiply. It serves for the other two.
METAL_FUNC float log2(float x) {
    __AM_AS_WRITTEN
    float f = __am::log_fraction(x);
    float ratio = __am_poly8(f, 1.4426949f, -0.72135484f, 0.48092997f, -0.36016357f, 0.28691858f,
                             -0.24950188f, 0.23542376f, -0.14564599f);
    return __am::log_special_cases(x, __am_fma(ratio, f, __am::log_exponent(x)));
}

METAL_FUNC float log(float x) {
    __AM_AS_WRITTEN
    if (!__am_has_native_math()) return log2(x) * 0.6931472f;
    // Just below a half, the hardware's own rounding would take the error past 3 ULP.
    bool is_low = x < 0.5f;
    return __builtin_elementwise_fma(__am_native_log2(is_low ? 2 * x : x), 0.6931472f,
                                     is_low ? -0.6931472f : -0.0f);
}

METAL_FUNC float log10(float x) {
    __AM_AS_WRITTEN
    return (__am_has_native_math() ? __am_native_log2(x) : log2(x)) * 0.30103f;
}

} // namespace metal::fast

namespace metal::precise {

METAL_FUNC float log(float x) { return __am::scaled_log(x, 0.6931472f, 1.0f); }
METAL_FUNC float log2(float x) { return __am::scaled_log(x, 1.0f, 1.442695f); }
METAL_FUNC float log10(float x) { return __am::scaled_log(x, 0.30103f, 0.4342945f); }

} // namespace metal::precise
