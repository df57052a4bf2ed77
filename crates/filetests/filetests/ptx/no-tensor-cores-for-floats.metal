// RUN: after assign-tensor-cores,write-nvptx target=sm_90 unguarded
// Tensor cores would round float factors, so these tiles are multiplied with shuffles.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y) {
    simdgroup_matrix<float, 8, 8> a, b;
    simdgroup_load(a, x);
    simdgroup_load(b, x + 64);
    simdgroup_float8x8 c(0.0f);
    simdgroup_multiply_accumulate(c, a, b, c);
    simdgroup_store(c, y);
}

// check: after write-nvptx
// not: mma.sync
// check: shfl.sync
// not: mma.sync
