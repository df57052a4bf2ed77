// RUN: after hoist-guards interpret=8
// One test before the loop covers its first and last access, and chooses a copy with no guard.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint count = in[3];
    uint sum = 0;
    for (uint k = 0; k < count; ++k) sum += in[t + k];
    out[t] = sum;
}

// check: $(all_pass=$V) = call i1 @__am_unanimous
// check: br i1 $all_pass
// check: out = 3 6 9 12
