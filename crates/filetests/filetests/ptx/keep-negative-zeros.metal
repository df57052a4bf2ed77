// RUN: after compile-ptx,keep-negative-zeros math=safe target=sm_90 unguarded
// `ptxas` would turn a choice between the floats 1 and -0 into one between 1 and +0.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i] > 2 ? 1.0f : -0.0f;
}

// check: selp.f32
// check: after keep-negative-zeros
// not: selp.f32
// check: selp.b32
// sameln: 0f80000000
