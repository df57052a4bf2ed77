// The hyperbolic functions of a float and their inverses.
//
// Metal's formulas for the fast forms lose all accuracy near zero and overflow early, so only tanh,
// which neural networks lean on, has a fast form of its own.
#pragma once

#include <detail/exponential.h>
#include <detail/logarithm.h>
#include <detail/power.h>

namespace metal::fast {

METAL_FUNC float cosh(float x) {
    __AM_AS_WRITTEN
    float half_exp = __am::shifted_exp(__am_abs(x), 1.0f);
    return half_exp + 0.25f / half_exp;
}

METAL_FUNC float sinh(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x), z = a * a, half_exp = __am::shifted_exp(a, 1.0f);
    float inner = __am_fma(__am_poly3(z, 0.16666716f, 0.008330273f, 0.00020372942f), z * a, a);
    float outer = half_exp - 0.25f / half_exp;
    return __am_copysign(a < 1.0f ? inner : outer, x);
}

// A rational fit on [0, 9.1] that goes on to pass 1, so that large arguments give exactly 1.
METAL_FUNC float tanh(float x) {
    __AM_AS_WRITTEN
    x = __am::limit(x, -12.0f, 12.0f);
    float z = x * x;
    float above = __am_poly5(z, 1.0f, 0.13377501f, 0.0034912922f, 2.0534126e-5f, 1.3242911e-8f);
    float below = __am_poly5(z, 1.0f, 0.46710822f, 0.02586092f, 0.00032784243f, 7.7324836e-7f);
    return __am::limit(divide(x * above, below), -1.0f, 1.0f);
}

// In asinh and acosh, the result for a large x is log(2x), and x^2 might overflow.
METAL_FUNC float asinh(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x);
    float excess = a + a * a / (1.0f + __am_sqrt(__am_fma(a, a, 1.0f)));
    bool large = a > 0x1p26f;
    return __am_copysign(__am::log_one_plus(large ? a : excess) + (large ? 0.6931472f : 0.0f), x);
}

METAL_FUNC float acosh(float x) {
    __AM_AS_WRITTEN
    float excess = (x - 1.0f) + __am_sqrt(__am_fma(x, x, -1.0f));
    bool large = x > 0x1p26f;
    float result = __am::log_one_plus(large ? x : excess) + (large ? 0.6931472f : 0.0f);
    return x < 1.0f ? __AM_NAN : result;
}

METAL_FUNC float atanh(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x);
    float result = 0.5f * __am::log_one_plus((a + a) / (1.0f - a));
    return a > 1.0f ? __AM_NAN : __am_copysign(result, x);
}

} // namespace metal::fast

namespace metal::precise {

METAL_FUNC float tanh(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x), z = a * a;
    float tail =
        __am_poly5(z, -0.3333328f, 0.13331406f, -0.053736515f, 0.020628167f, -0.005692296f);
    float inner = __am_fma(tail, z * a, a), outer = 1.0f - 2.0f / (exp(a + a) + 1.0f);
    return __am_copysign(a < 0.625f ? inner : outer, x);
}

} // namespace metal::precise
