// RUN: after hoist-guards
// Lanes in different copies of a loop could not sum together, so this one is not copied.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint count = in[3];
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += simd_sum(in[t + k]);
    out[t] = sum;
}

// not: __am_unanimous
// check: ret void
// not: __am_unanimous
