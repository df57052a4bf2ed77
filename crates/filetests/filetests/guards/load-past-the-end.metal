// RUN: after guard-hidden interpret
// A load outside its buffer gives zero, and is no fault.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
    out[i] = in[i + 2];
}

// check: $(loaded=$V) = load i32
// check: phi i32 [ $loaded, %$L ], [ 0,
// check: out = 2 3 0 0
// not: fault was
