// RUN: after hoist-guards,form-clusters interpret=300
// An 8-bit index wraps within the loop, so its first and last values do not bound it.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint count = in[3];
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += in[uchar(253 + t + k)];
    out[t] = sum;
}

// check: out = 762 509 256 3
