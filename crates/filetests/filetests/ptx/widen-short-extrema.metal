// RUN: after compile-ptx,widen-short-extrema target=sm_90 unguarded
// `ptxas` could get a comparison wrong that follows a minimum of shorts.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const short* x, device short* y) {
    *y = min(x[0], x[1]);
}

// check: min.s16
// check: after widen-short-extrema
// not: min.s16
// check: min.s32
