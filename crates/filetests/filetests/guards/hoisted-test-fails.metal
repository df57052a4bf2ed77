// RUN: after hoist-guards,form-clusters interpret
// The loop runs past the end, so the guarded copy runs, and reads zeros there.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint count = in[3];
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += in[t + k];
    out[t] = sum;
}

// check: @__am_unanimous
// check: out = 3 6 5 3
