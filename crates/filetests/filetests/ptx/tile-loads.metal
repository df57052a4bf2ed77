// RUN: after plan-tile-loads,fetch-ahead target=sm_90 group=32
// Tiles of halves come from threadgroup memory by `ldmatrix`, which transposes the right ones.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device float* y, uint t [[thread_index_in_threadgroup]]) {
    threadgroup half tiles[256];
    for (uint i = 0; i < 8; i++) tiles[8 * t + i] = x[8 * t + i];
    simdgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_half8x8 a, b[2];
    simdgroup_load(a, tiles);
    simdgroup_load(b[0], tiles + 128, 16);
    simdgroup_load(b[1], tiles + 136, 16);
    simdgroup_float8x8 c[2];
    for (uint i = 0; i < 2; i++) simdgroup_multiply(c[i], a, b[i]);
    for (uint i = 0; i < 2; i++) simdgroup_store(c[i], y + 64 * i);
}

// check: tiles loaded: 1, as they lie
// check: tiles loaded: 2, transposed
// check: L2::256B
