// RUN: after write-nvptx target=sm_90
// A guard is a predicate on the instruction, not a branch, so that neighbouring loads stay in flight
// together.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i];
}

// check: @$$2 ld.global.nc.u32
// check: @$$2 st.global.u32
