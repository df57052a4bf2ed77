// RUN: after reconverge,compile-ptx target=sm_90 unguarded
// All lanes run the loop equally often, so its shuffles use the full mask.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    for (int k = 0; k < x[0]; ++k) y[i] = simd_sum(y[i]);
}

// not: __am_simd_ballot
// not: vote
// not: activemask
// check: shfl.sync.bfly
// sameln: -1;
// not: vote
