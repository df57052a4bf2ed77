// asin, acos, atan and atan2 of a float. The fast bounds leave nothing to save, so one form serves.
#pragma once

#include <detail/float_bits.h>

namespace __am {

// asin|x| if |x| <= 1/2, else acos|x| / 2, which is asin(sqrt((1 - |x|) / 2)).
METAL_FUNC float reduced_asin(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x);
    float folded = __am_fma(a, -0.5f, 0.5f), root = __am_sqrt(folded), square = a * a;
    float r = a > 0.5f ? root : a;
    float z = a > 0.5f ? folded : square;
    float tail = __am_poly5(z, 0.16666752f, 0.074953094f, 0.04546915f, 0.024184778f, 0.042158306f);
    return __am_fma(tail, z * r, r);
}

// atan(t) on [0, 1].
METAL_FUNC float reduced_atan(float t) {
    __AM_AS_WRITTEN
    float z = t * t;
    float tail = __am_poly8(z, -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f, -0.075519934f,
                            0.043209426f, -0.01636652f, 0.0029203598f);
    return __am_fma(tail, z * t, t);
}

} // namespace __am

namespace metal::fast {

METAL_FUNC float asin(float x) {
    __AM_AS_WRITTEN
    float inner = __am::reduced_asin(x), outer = __am_fma(inner, -2.0f, 1.5707964f);
    return __am_copysign(__am_abs(x) > 0.5f ? outer : inner, x);
}

METAL_FUNC float acos(float x) {
    __AM_AS_WRITTEN
    float reduced = __am_copysign(__am::reduced_asin(x), x);
    float inner = 1.5707964f - reduced;
    float outer = __am_fma(reduced, 2.0f, x < 0.0f ? 3.1415927f : 0.0f);
    return __am_abs(x) > 0.5f ? outer : inner;
}

METAL_FUNC float atan(float x) {
    __AM_AS_WRITTEN
    float a = __am_abs(x), reciprocal = 1.0f / a;
    float inner = __am::reduced_atan(a > 1.0f ? reciprocal : a), outer = 1.5707964f - inner;
    return __am_copysign(a > 1.0f ? outer : inner, x);
}

METAL_FUNC float atan2(float y, float x) {
    __AM_AS_WRITTEN
    float across = __am_abs(x), up = __am_abs(y);
    bool steep = up > across;
    float ratio = (steep ? across : up) / (steep ? up : across);
    // Two zeros and two infinities have no quotient, but they have an angle.
    float tie = up == 0.0f ? 0.0f : 1.0f;
    float result = __am::reduced_atan(up == across ? tie : ratio);
    result = steep ? 1.5707964f - result : result;
    result = int(__am_bits(x)) < 0 ? 3.1415927f - result : result;
    return __am_copysign(result, y);
}

} // namespace metal::fast
