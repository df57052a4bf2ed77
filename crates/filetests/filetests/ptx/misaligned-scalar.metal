// RUN: after plan-wide-accesses,compile-ptx target=sm_90 unguarded
// A misaligned access would end the context, so an address that may be one is tested, and else read in
// bytes.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = *(device const float*)((device const char*)x + i);
}

// check: load x: 4 bytes (alignment 4 tested), ReadOnly
// nextln: store y: 4 bytes (alignment 4 proved), Ordinary
// check: ld.global.nc.b32
// check: ld.global.nc.b8
// check: ld.global.nc.b8
// check: ld.global.nc.b8
// check: ld.global.nc.b8
// not: ld.global
