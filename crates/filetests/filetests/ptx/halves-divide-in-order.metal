// RUN: after compile-ptx target=sm_90 unguarded
// Fast math must not multiply the divisors, whose product may overflow a half.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device half* y) {
    *y = x[0] / x[1] / x[2];
}

// not: mul.f16
// check: div.rn
// not: mul.f16
// check: div.rn
// not: mul.f16
