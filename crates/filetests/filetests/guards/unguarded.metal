// RUN: after form-clusters unguarded
// An unguarded variant tests nothing.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
    out[i] = 7;
}

// not: icmp
// not: __am_fault
// check: store i32 7
