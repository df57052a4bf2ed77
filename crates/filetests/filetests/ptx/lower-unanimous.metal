// RUN: after form-clusters,lower-unanimous target=sm_90
// Each lane chooses its own copy of a versioned loop.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint count = in[3];
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += in[t + k];
    out[t] = sum;
}

// check: __am_unanimous
// check: after lower-unanimous
// not: __am_unanimous
