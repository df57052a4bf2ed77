// RUN: after compile-ptx overlapping target=sm_90 unguarded
// A buffer that may change is not read through the read-only cache.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i];
}

// not: ld.global.nc
// check: ld.global.b32
// not: ld.global.nc
