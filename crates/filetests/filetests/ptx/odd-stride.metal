// RUN: after plan-wide-accesses,compile-ptx target=sm_90 unguarded
// With a stride of five, most lanes would fail the test, so neighbours are loaded one by one.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    x += i * 5;
    y[i] = x[0] * x[1] + x[2] * x[3];
}

// check: load x: 4 bytes (alignment 4 proved) + 4 bytes
// not: ld.global.nc.v$()
