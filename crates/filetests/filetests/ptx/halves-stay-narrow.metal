// RUN: after keep-half-denormals target=sm_90 unguarded
// What cannot overflow is still done in 16 bits.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device half* y) {
    *y = max(x[0], abs(x[1]));
}

// not: cvt.rn
// check: max.f16
// not: cvt.rn
