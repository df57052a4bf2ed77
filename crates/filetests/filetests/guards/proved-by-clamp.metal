// RUN: after form-clusters
// `clamp` bounds a signed value on both sides. The store to `tile` needs no guard.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    threadgroup uint tile[64];
    tile[clamp(int(out[t]), 0, 63)] = 7;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[0] = tile[0];
}

// check: define
// not: __am_fault
// check: store i32 7
// check: __am_threadgroup_barrier
