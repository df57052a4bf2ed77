// The float functions whose results are exact or correctly rounded in every math mode.
//
// A denormal argument counts as zero, as it does in arithmetic.
#pragma once

#include <detail/float_bits.h>

namespace __am {

METAL_FUNC int exponent_field(float x) { return int(__am_bits(x) >> 23 & 0xff); }

// a modulo b for normal a >= b > 0, by long division of the mantissas.
METAL_FUNC float long_remainder(float a, float b) {
    __AM_AS_WRITTEN
    ulong rest = (__am_bits(a) & 0x7fffff) | 0x800000;
    ulong divisor = (__am_bits(b) & 0x7fffff) | 0x800000;
    int places = exponent_field(a) - exponent_field(b);
    do {
        int step = places < 40 ? places : 40;
        rest = (rest << step) % divisor;
        places -= step;
    } while (places > 0);
    return float(uint(rest)) * 0x1p-23f * __am_float(__am_bits(b) & 0x7f800000u);
}

// The encoding next to `from` in the direction of `to`, in a format whose sign bit is `sign`.
METAL_FUNC uint next_bits(uint from, uint to, uint sign) {
    if (from == to || ((from | to) & ~sign) == 0) return to;
    if ((from & ~sign) == 0) return (to & sign) | 1;
    return ((from ^ to) & sign) == 0 && from < to ? from + 1 : from - 1;
}

} // namespace __am

namespace metal::fast {

#define __AM_BUILTIN(name, parameters, call) \
    METAL_FUNC float name parameters {       \
        __AM_AS_WRITTEN                      \
        return call;                         \
    }
__AM_BUILTIN(fabs, (float x), __builtin_fabsf(x))
__AM_BUILTIN(ceil, (float x), __builtin_ceilf(x))
__AM_BUILTIN(floor, (float x), __builtin_floorf(x))
__AM_BUILTIN(rint, (float x), __builtin_rintf(x))
__AM_BUILTIN(round, (float x), __builtin_roundf(x))
__AM_BUILTIN(trunc, (float x), __builtin_truncf(x))
__AM_BUILTIN(copysign, (float x, float y), __builtin_copysignf(x, y))
__AM_BUILTIN(fma, (float x, float y, float z), __am_fma(x, y, z))
#undef __AM_BUILTIN

// These may be reassociated, so that a loop which finds a maximum can be vectorised.
METAL_FUNC float fmax(float x, float y) { return __builtin_fmaxf(x, y); }
METAL_FUNC float fmin(float x, float y) { return __builtin_fminf(x, y); }
METAL_FUNC float fmax3(float x, float y, float z) { return fmax(x, fmax(y, z)); }
METAL_FUNC float fmin3(float x, float y, float z) { return fmin(x, fmin(y, z)); }
METAL_FUNC float fmedian3(float x, float y, float z) {
    return fmax(fmin(x, y), fmin(fmax(x, y), z));
}

METAL_FUNC float abs(float x) { return fabs(x); }
METAL_FUNC float max(float x, float y) { return fmax(x, y); }
METAL_FUNC float min(float x, float y) { return fmin(x, y); }
METAL_FUNC float max3(float x, float y, float z) { return fmax3(x, y, z); }
METAL_FUNC float min3(float x, float y, float z) { return fmin3(x, y, z); }
METAL_FUNC float median3(float x, float y, float z) { return fmedian3(x, y, z); }

METAL_FUNC float fdim(float x, float y) {
    __AM_AS_WRITTEN
    float difference = x - y;
    return x <= y ? 0.0f : difference;
}

METAL_FUNC float fract(float x) {
    __AM_AS_WRITTEN
    float rest = x - floor(x);
    return rest > 0x1.fffffep-1f ? 0x1.fffffep-1f : rest;
}

METAL_FUNC float modf(float x, thread float& whole) {
    __AM_AS_WRITTEN
    whole = trunc(x);
    float rest = x - whole;
    return copysign(whole == x ? 0.0f : rest, x);
}

METAL_FUNC float fmod(float x, float y) {
    __AM_AS_WRITTEN
    float a = fabs(x), b = fabs(y), quotient = trunc(a / b);
    // A small quotient is at most one too large. With a tiny b, the negative remainder
    // that shows this could be flushed to zero.
    float rest = fma(-quotient, b, a);
    rest = rest < 0.0f ? rest + b : rest;
    bool regular = (a >= b) & (a < __AM_INFINITY) & (b > 0.0f);
    if (__builtin_expect(regular & ((quotient > 0x1p23f) | (b < 0x1p-100f)), false)) {
        rest = __am::long_remainder(a, b);
    }
    return copysign(a < b ? a : rest, x);
}

METAL_FUNC float frexp(float x, thread int& exponent) {
    __AM_AS_WRITTEN
    int field = __am::exponent_field(x);
    bool normal = (field != 0) & (field != 255);
    exponent = normal ? field - 126 : 0;
    float mantissa = __am_float((__am_bits(x) & 0x807fffffu) | 0x3f000000u);
    return normal ? mantissa : field == 0 ? copysign(0.0f, x) : x;
}

METAL_FUNC int ilogb(float x) {
    int field = __am::exponent_field(x);
    if (field == 0 || x != x) return -2147483647 - 1;
    return field == 255 ? 2147483647 : field - 127;
}

METAL_FUNC float ldexp(float x, int k) {
    __AM_AS_WRITTEN
    int field = __am::exponent_field(x);
    int moved = field + (k > 255 ? 255 : k < -255 ? -255 : k);
    uint magnitude = (__am_bits(x) & 0x7fffff) | uint(moved) << 23;
    magnitude = moved >= 255 ? 0x7f800000u : magnitude;
    magnitude = ((moved <= 0) | (field == 0)) ? 0u : magnitude;
    return field == 255 ? x : copysign(__am_float(magnitude), x);
}

// Compares bits, so that it steps through denormals as well.
METAL_FUNC float nextafter(float x, float y) {
    __AM_AS_WRITTEN
    uint bits = __am::next_bits(__am_bits(x), __am_bits(y), 0x80000000u);
    return __builtin_isunordered(x, y) ? __AM_NAN : __am_float(bits);
}

} // namespace metal::fast
