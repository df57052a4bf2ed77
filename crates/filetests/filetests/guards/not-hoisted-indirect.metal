// RUN: after hoist-guards
// An index that is loaded is not affine in the counter, so its guard stays in the loop.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint at = t;
    for (uint k = 0, count = out[t]; k < count; ++k) at = in[at];
    out[t] = at;
}

// not: __am_unanimous
// check: ret void
// not: __am_unanimous
