// RUN: after compile-ptx unguarded target=sm_80
// From sm_80 on, one instruction reduces integers across a warp.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* x, uint i [[thread_position_in_grid]]) {
    x[i] = simd_max(x[i]);
}

// check: .target sm_80
// check: redux.sync.max.u32
