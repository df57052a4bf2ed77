// RUN: after guard-hidden large
// Offsets into a buffer of 2 GiB or more are compared in 64 bits.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
    out[i] = 7;
}

// not: icmp ult i32
// check: icmp ult i64
// check: store i32 7
