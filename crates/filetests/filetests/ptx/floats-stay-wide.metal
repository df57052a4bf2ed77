// RUN: after compile-ptx target=sm_90 unguarded
// Arithmetic that the source does in float is not narrowed to half.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device half* y) {
    half a = x[0] * 0.5f, b = x[1] * 0.5f;
    *y = float(a) + float(b);
}

// not: mul.f16
// check: mul.ftz.f32
// check: mul.ftz.f32
// not: mul.f16
