// RUN: after pipeline-loads target=sm_90 group=64
// One SIMD-group leaves the loop early and writes the buffer, so the other's load keeps its place.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* x, device float* y, constant int& steps,
                 uint t [[thread_index_in_threadgroup]]) {
    threadgroup half tile[64];
    simdgroup_float8x8 sums[16];
    for (uint i = 0; i < 16; i++) sums[i] = simdgroup_float8x8(i);
    for (int k = 0; k < steps - int(t / 32); k++) {
        ((threadgroup uint*)tile)[t % 32] = x[32 * k + t];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        simdgroup_half8x8 a;
        simdgroup_load(a, tile);
#pragma unroll
        for (uint i = 0; i < 16; i++) simdgroup_multiply_accumulate(sums[i], a, a, sums[i]);
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
#pragma unroll
    for (uint i = 0; i < 16; i++) simdgroup_store(sums[i], y + 64 * i);
    x[t] = 0;
}

// check: phi float
// check: load i32
// check: store i32
// not: load i32
// check: __am_threadgroup_barrier
