// RUN: after write-nvptx target=sm_90 group=32
// `ldmatrix` runs where a tile is multiplied, so it is not used for one that has changed by then.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device float* y, uint t [[thread_index_in_threadgroup]]) {
    threadgroup half tile[64];
    tile[t] = x[t], tile[t + 32] = x[t + 32];
    simdgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_half8x8 a;
    simdgroup_load(a, tile);
    simdgroup_barrier(mem_flags::mem_threadgroup);
    tile[t] = 0;
    simdgroup_float8x8 c;
    simdgroup_multiply(c, a, a);
    simdgroup_store(c, y);
}

// not: ldmatrix
// check: mma.sync
// not: ldmatrix
