// RUN: after pipeline-loads target=sm_90 group=32
// The first factors are loaded before the loop, and each later one during the iteration before.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* x, device float* y, constant int& steps,
                 uint t [[thread_index_in_threadgroup]]) {
    threadgroup half tile[64];
    simdgroup_float8x8 sums[16];
    for (uint i = 0; i < 16; i++) sums[i] = simdgroup_float8x8(i);
    for (int k = 0; k < steps; k++) {
        ((threadgroup uint*)tile)[t] = x[32 * k + t];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        simdgroup_half8x8 a;
        simdgroup_load(a, tile);
#pragma unroll
        for (uint i = 0; i < 16; i++) simdgroup_multiply_accumulate(sums[i], a, a, sums[i]);
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
#pragma unroll
    for (uint i = 0; i < 16; i++) simdgroup_store(sums[i], y + 64 * i);
}

// check: load i32
// check: load i32
// check: phi float
// not: load i32
// check: store i32
// check: load i32
// check: __am_threadgroup_barrier
// check: __am_tile_product
