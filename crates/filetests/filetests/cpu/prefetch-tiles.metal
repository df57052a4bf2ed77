// RUN: after plan-vectorization,vectorize group=32 bytes=size:8
// A loop that stages a tile from many rows prefetches each row's next piece.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float4* x, device float4* y, constant uint2& size,
                 uint t [[thread_index_in_threadgroup]]) {
    threadgroup float4 tile[32];
    float4 sum = 0;
    for (uint k = 0; k < size.y; k += 4) {
        tile[t] = x[t / 4 * size.x + t % 4 + k];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        sum += tile[31 - t];
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
    y[t] = sum;
}

// check: prefetch x for later iterations: segments, distance 1
// check: llvm.prefetch
