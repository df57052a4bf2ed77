// RUN: after plan-wide-accesses target=sm_90
// Guarded loads at constant distances form one group, so one test and one branch serve them all.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float2* x, device float2* y, uint i [[thread_position_in_grid]]) {
    device const float2* column = x + i;
    y[i] = column[0] + column[1000] + column[2000];
}

// check: load x: 8 bytes (alignment 8 proved) + 8 bytes (alignment 8 proved) + 8 bytes
// not: load x
