// RUN: after scalarize-leftovers,plan-vectorization group=32
// LLVM unrolls the last loop too late to free the pointers from their array. They are freed
// afterwards, so the loads through them have a known origin.

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* y, threadgroup float* shared, constant int& rows,
                 uint t [[thread_index_in_threadgroup]]) {
    threadgroup float* starts[2];
    for (short row = 0; row < 2; row++) {
        starts[row] = shared + 32 * row;
        if (rows > 5) starts[row][t] = y[t];
        y[t + 32 * row] = simd_sum(y[t]);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (short row = 0; row < 2 && row < rows; row++) {
        float sum = simd_sum(starts[row][t]);
        if (t == 0) y[row] = sum;
    }
}

// not: alloca
// check: after plan-vectorization
// not: (pointer)
// check: load float from shared
// not: (pointer)
