// RUN: after plan-wide-accesses,compile-ptx alignment=4 target=sm_90 unguarded
// In a buffer aligned to 4 bytes, a vector is tested, and else read in words but never in bytes.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float4* x, device float4* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i] * 2;
}

// check: load x: 16 bytes (alignment 16 tested)
// not: ld.global.nc.b8
// check: ld.global.nc.v4
// check: ld.global.nc.b32
// check: ld.global.nc.b32
// check: ld.global.nc.b32
// check: ld.global.nc.b32
// not: ld.global
