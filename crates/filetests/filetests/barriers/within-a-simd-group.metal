// RUN: after place-barriers,confirm-barriers
// The reader and the writer share a SIMD-group, so that group's own barrier is enough.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, uint t [[thread_index_in_threadgroup]]) {
    slot[t] = slot[t ^ 16] + 1;
}

// check: load i32
// check: call void @__am_tentative_simd_barrier()
// check: store i32
// check: after confirm-barriers
// not: tentative
// not: __am_threadgroup_barrier
// check: call void @__am_simdgroup_barrier()
