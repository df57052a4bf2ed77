// RUN: after guard-hidden interpret=3
// An index into a buffer costs one 32-bit comparison. The fourth thread is past the end: its write is
// dropped and reported.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
    out[i] = 7;
}

// check: @__am_binding_size_0
// check: $(limit=$V) = udiv i32 $V, 4
// check: $(passes=$V) = icmp ult i32 $V, $limit
// check: call void @__am_fault(i32 0,
// check: br i1 $passes
// check: store i32 7
// check: out = 7 7 7
// nextln: a fault was reported
