// RUN: after assign-tensor-cores,write-nvptx target=sm_90 unguarded
// Tiles of halves are multiplied on tensor cores.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const half* x, device float* y) {
    simdgroup_matrix<half, 8, 8> a, b;
    simdgroup_load(a, x);
    simdgroup_load(b, x + 64);
    simdgroup_float8x8 c(0.0f);
    simdgroup_multiply_accumulate(c, a, b, c);
    simdgroup_store(c, y);
}

// check: __am_tile_product
// check: after write-nvptx
// check: mma.sync
