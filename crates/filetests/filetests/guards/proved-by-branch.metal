// RUN: after form-clusters
// The kernel's own test bounds the index where it has passed. The store to `tile` needs no guard.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    threadgroup uint tile[64];
    uint k = out[t];
    if (k < 64) tile[k] = 7;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[0] = tile[0];
}

// check: define
// not: __am_fault
// check: store i32 7
// check: __am_threadgroup_barrier
