// RUN: after compile-ptx target=sm_90 unguarded
// No instruction waits for a lane that has returned.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    if (x[i] > 0) return;
    y[i] = simd_shuffle(x[i], 1);
}

// not: vote
// not: activemask
// check: shfl.sync.idx
