// RUN: after choose-lanes lanes=8
// Lanes that talk to each other run a whole SIMD-group at a time, whatever was asked for.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]])
{
    y[i] = simd_sum(x[i]);
}

// check: lanes: width 8, parts 4, chunks 2
