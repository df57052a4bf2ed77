// RUN: after place-barriers
// Some threads skip both accesses, so a barrier between them could hang. `check` reports this race.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, device uint* out, uint t [[thread_index_in_threadgroup]]) {
    if (t >= 32) slot[t] += slot[t - 1];
    out[t] = t;
}

// check: load i32
// not: _barrier()
// check: store i32
