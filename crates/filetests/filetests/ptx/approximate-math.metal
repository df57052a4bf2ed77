// RUN: after compile-ptx target=sm_90 unguarded
// Fast math uses the GPU's approximate instructions.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = sqrt(x[i]) / rsqrt(x[i + 1]) + exp2(x[i + 2]);
}

// unordered: sqrt.approx
// unordered: rsqrt.approx
// unordered: div.full
// unordered: ex2.approx
