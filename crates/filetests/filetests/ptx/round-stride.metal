// RUN: after plan-wide-accesses,compile-ptx target=sm_90 unguarded
// A stride that is an argument is probably round, so four neighbours are worth a test and one wide load.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, constant ulong& n,
                 uint i [[thread_position_in_grid]]) {
    x += i * n;
    y[i] = x[0] * x[1] + x[2] * x[3];
}

// check: load x: 16 bytes (alignment 16 tested)
// check: ld.global.nc.v4
// not: ld.global.nc.v4
