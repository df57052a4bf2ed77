// RUN: after place-barriers,confirm-barriers
// A thread overwrites what one of another SIMD-group reads, so a threadgroup barrier goes between.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, uint t [[thread_index_in_threadgroup]]) {
    slot[t] = slot[t ^ 32] + 1;
}

// check: load i32
// check: call void @__am_tentative_barrier()
// check: store i32
// check: after confirm-barriers
// not: tentative
// check: load i32
// check: call void @__am_threadgroup_barrier()
// check: store i32
