// Sine, cosine and tangent of a float, in radians and in half turns.
#pragma once

#include <detail/float_bits.h>

namespace __am {

// An angle as a count of quarter turns (only the low two bits matter) and a rest in about
// [-pi/4, pi/4].
struct angle {
    uint quadrant;
    float rest;
};

// Subtracts a multiple of pi/2 held in three floats: accurate up to 1e5, usable up to 6e6.
METAL_FUNC angle reduce_small(float x) {
    __AM_AS_WRITTEN
    float rounded = __am_fma(x, 0.63661975f, __AM_ROUNDER);
    float n = rounded - __AM_ROUNDER;
    float rest = __am_fma(n, 4.371139e-8f, __am_fma(n, -1.5707964f, x));
    rest = __am_fma(n, 1.7151245e-15f, rest);
    return {__am_bits(rounded), n == 0.0f ? x : rest};
}

// The 32 bits of 2/pi that follow its first `skipped` - 64 bits after the point.
METAL_FUNC ulong two_over_pi_bits(uint skipped) {
    ulong first = 0xa2f9836e4e441529ul, second = 0xfc2757d1f534ddc0ul;
    ulong third = 0xdb6295993c439041ul, fourth = 0xfe5163abdebbc561ul;
    ulong high = skipped < 64 ? 0 : skipped < 128 ? first : skipped < 192 ? second : third;
    ulong low = skipped < 64 ? first : skipped < 128 ? second : skipped < 192 ? third : fourth;
    uint shift = skipped & 63;
    return (high << shift | low >> 1 >> (63 - shift)) >> 32;
}

// Payne and Hanek's reduction: multiplies the mantissa by just those 96 bits of 2/pi that decide
// the product modulo 4.
METAL_FUNC angle reduce_large(float x) {
    __AM_AS_WRITTEN
    uint bits = __am_bits(x);
    uint skipped = (bits >> 23 & 0xff) - 152 + 64;
    ulong mantissa = (bits & 0x7fffff) | 0x800000;
    ulong quarters = (mantissa * two_over_pi_bits(skipped) << 32) +
                     mantissa * two_over_pi_bits(skipped + 32) +
                     (mantissa * two_over_pi_bits(skipped + 64) >> 32);
    uint quadrant = uint((quarters + (1ul << 61)) >> 62);
    long fraction = long(quarters << 2);
    float high = float(int(fraction >> 40)) * 0x1p-24f;
    float middle = float(uint(fraction >> 16) & 0xffffff) * 0x1p-48f;
    float low = float(uint(fraction) & 0xffff) * 0x1p-64f;
    float rest = ((high + middle) + low) * 1.5707964f;
    rest = __am_abs(x) < __AM_INFINITY ? flip_sign(rest, bits) : __AM_NAN;
    return {int(bits) < 0 ? 0u - quadrant : quadrant, rest};
}

METAL_FUNC angle reduce(float x) {
    if (__builtin_expect(__am_abs(x) > 1e5f, false)) return reduce_large(x);
    return reduce_small(x);
}

// pi * x. Everything before the last multiplication is exact.
METAL_FUNC angle reduce_half_turns(float x) {
    __AM_AS_WRITTEN
    x = __am_fma(__builtin_rintf(0.5f * x), -2.0f, x);
    float rounded = __am_fma(x, 2.0f, __AM_ROUNDER);
    float rest = __am_fma(rounded - __AM_ROUNDER, -0.5f, x);
    return {__am_bits(rounded), __am_fma(rest, 3.1415927f, rest * -8.742278e-8f)};
}

METAL_FUNC float sine_of_rest(float r) {
    __AM_AS_WRITTEN
    float z = r * r;
    float sine = __am_fma(__am_poly3(z, -0.16666654f, 0.008332104f, -0.00019507448f), z * r, r);
    return __am_copysign(sine, r);
}

METAL_FUNC float cosine_of_rest(float r) {
    __AM_AS_WRITTEN
    float z = r * r;
    return __am_poly5(z, 1.0f, -0.5f, 0.041666646f, -0.0013887294f, 2.4429415e-5f);
}

// The sine of an angle turned on by some quarters; one quarter gives its cosine.
METAL_FUNC float sine(angle a, uint quarters) {
    uint quadrant = a.quadrant + quarters;
    float s = sine_of_rest(a.rest), c = cosine_of_rest(a.rest);
    return flip_sign(quadrant & 1 ? c : s, quadrant << 30);
}

METAL_FUNC float tangent(angle a) {
    __AM_AS_WRITTEN
    float s = sine_of_rest(a.rest), c = cosine_of_rest(a.rest);
    return (a.quadrant & 1 ? -c : s) / (a.quadrant & 1 ? s : c);
}

// x less its nearest multiple of pi * `half_turns`, and in the top bit of `odd` that multiple's
// parity. The error of the rest stays below 2e-7 up to 1e7.
METAL_FUNC float reduce_roughly(float x, float half_turns, thread uint& odd) {
    __AM_AS_WRITTEN
    float rounded = __am_fma(x, 0.31830987f / half_turns, __AM_ROUNDER);
    float n = rounded - __AM_ROUNDER;
    odd = __am_bits(rounded) << 31;
    // Both parts of pi are positive, so that -0 stays -0.
    return __am_fma(n, -1.509958e-7f * half_turns, __am_fma(n, -3.1415925f * half_turns, x));
}

} // namespace __am

namespace metal::fast {

// The limits in sin and cos keep results in range however large the argument.
METAL_FUNC float sin(float x) {
    __AM_AS_WRITTEN
    uint odd;
    if (__am_has_native_math()) {
        // The instruction's error is absolute, which would swamp small results.
        float sine = __am_native_sin(__am::reduce_roughly(x, 2.0f, odd));
        return __am_abs(x) < 0x1p-7f ? x : sine;
    }
    float r = __am::reduce_roughly(x, 1.0f, odd);
    float z = r * r;
    float ratio = __am_poly5(z, 1.0f, -0.16666658f, 0.00833303f, -0.00019806842f, 2.5994661e-6f);
    return __am::flip_sign(__am::limit(ratio * r, -1.0f, 1.0f), odd);
}

METAL_FUNC float cos(float x) {
    __AM_AS_WRITTEN
    uint odd;
    if (__am_has_native_math()) return __am_native_cos(__am::reduce_roughly(x, 2.0f, odd));
    float r = __am::reduce_roughly(x, 1.0f, odd);
    float z = r * r;
    float cosine = __am_poly5(z, 1.0f, -0.49999925f, 0.04166379f, -0.0013854293f, 2.3155262e-5f);
    return __am::flip_sign(__am::limit(cosine, -1.0f, 1.0f), odd);
}

METAL_FUNC float sincos(float x, thread float& cosine) {
    cosine = cos(x);
    return sin(x);
}

METAL_FUNC float tan(float x) {
    __am::angle a = __am::reduce_small(x);
    a.rest = __am::limit(a.rest, -1.5f, 1.5f);
    return __am::tangent(a);
}

// Zeros and poles have the signs that IEEE 754 gives them.
METAL_FUNC float sinpi(float x) {
    __AM_AS_WRITTEN
    float sine = __am::sine(__am::reduce_half_turns(x), 0);
    return __am_copysign(sine, sine == 0.0f ? x : sine);
}

METAL_FUNC float cospi(float x) {
    __AM_AS_WRITTEN
    return __am::sine(__am::reduce_half_turns(x), 1) + 0.0f;
}

METAL_FUNC float tanpi(float x) {
    __AM_AS_WRITTEN
    return sinpi(x) / cospi(x);
}

} // namespace metal::fast

namespace metal::precise {

METAL_FUNC float sin(float x) { return __am::sine(__am::reduce(x), 0); }
METAL_FUNC float cos(float x) { return __am::sine(__am::reduce(x), 1); }
METAL_FUNC float tan(float x) { return __am::tangent(__am::reduce(x)); }

METAL_FUNC float sincos(float x, thread float& cosine) {
    __am::angle a = __am::reduce(x);
    cosine = __am::sine(a, 1);
    return __am::sine(a, 0);
}

} // namespace metal::precise
