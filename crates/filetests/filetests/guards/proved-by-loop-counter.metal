// RUN: after form-clusters
// A counter lies between its constant start and its bound. The store to `tile` needs no guard.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    threadgroup uint tile[64];
    #pragma clang loop unroll(disable)
    for (uint k = 0; k != 64; k += 2) tile[k + 1] = 7;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[0] = tile[0];
}

// check: define
// not: __am_fault
// check: store i32 7
// check: __am_threadgroup_barrier
