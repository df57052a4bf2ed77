// Division, square roots and powers of floats.
#pragma once

#include <detail/exponential.h>
#include <detail/logarithm.h>

namespace __am {

// x^y given |x|^y as exp2(y * log2|x|) computes it, with the cases of C's pow.
METAL_FUNC float pow_special_cases(float x, float y, float magnitude) {
    __AM_AS_WRITTEN
    bool whole = __builtin_truncf(y) == y;
    bool odd = whole & (__builtin_truncf(0.5f * y) != 0.5f * y);
    magnitude = __am_abs(x) == 1.0f ? 1.0f : magnitude;
    float result = flip_sign(magnitude, odd ? __am_bits(x) : 0u);
    result = ((x < 0.0f) & (x > -__AM_INFINITY) & !whole) ? __AM_NAN : result;
    return y == 0.0f ? 1.0f : result;
}

} // namespace __am

namespace metal::fast {

// These two use whatever fast-math flags the math mode allows.
METAL_FUNC float divide(float x, float y) { return x / y; }
METAL_FUNC float sqrt(float x) { return __am_sqrt(x); }

METAL_FUNC float rsqrt(float x) { return __am_fast_rsqrt(x); }

METAL_FUNC float powr(float x, float y) {
    __AM_AS_WRITTEN
    return exp2(y * log2(x));
}

METAL_FUNC float pow(float x, float y) {
    return __am::pow_special_cases(x, y, powr(__am_abs(x), y));
}

} // namespace metal::fast

namespace metal::precise {

METAL_FUNC float divide(float x, float y) {
    __AM_AS_WRITTEN
    return x / y;
}

METAL_FUNC float sqrt(float x) {
    __AM_AS_WRITTEN
    return __am_sqrt(x);
}

// One third-order step on the exact residual 1 - x y^2 makes the twice-rounded y correctly rounded.
METAL_FUNC float rsqrt(float x) {
    __AM_AS_WRITTEN
    float y = 1.0f / __am_sqrt(x);
    float root = x * y;
    float residual = __am_fma(-__am_fma(x, y, -root), y, __am_fma(-root, y, 1.0f));
    float refined = __am_fma(y * residual, __am_fma(residual, 0.375f, 0.5f), y);
    return refined == refined ? refined : y;
}

// The error of y * log2(x) is multiplied by up to 128, so it is carried in two floats.
METAL_FUNC float powr(float x, float y) {
    __AM_AS_WRITTEN
    // log(1 + f) = 2 atanh(s), with s = f / (2 + f).
    float f = __am::log_fraction(x);
    float reciprocal = 1.0f / (2.0f + f);
    float s = f * reciprocal;
    float s_low = __am_fma(-s, f, __am_fma(-2.0f, s, f)) * reciprocal;
    float z = s * s;
    float head = s * 2.88539f;
    float tail = __am_fma(s, 3.851926e-8f, __am_fma(s, 2.88539f, -head));
    tail = __am_fma(s_low, __am_fma(z, 2.88539f, 2.88539f), tail);
    tail = __am_fma(s * z, __am_poly4(z, 0.9617967f, 0.5770789f, 0.41192162f, 0.33661863f), tail);

    float exponent = __am::log_exponent(x);
    float sum = exponent + head;
    tail += head - (sum - exponent);
    float log_high = sum + tail;
    float log_low = tail - (log_high - sum);
    log_high = __am::log_special_cases(x, log_high);

    float product = y * log_high;
    float high = __am::limit(product, -126.5f, 128.5f);
    float low = __am_fma(y, log_low, __am_fma(y, log_high, -product));
    low = high == product ? low : 0.0f;
    float n = __builtin_floorf(high + low);
    return __am::exp2_fraction(high - n + low) * __am::power_of_two(n);
}

METAL_FUNC float pow(float x, float y) {
    return __am::pow_special_cases(x, y, powr(__am_abs(x), y));
}

} // namespace metal::precise
