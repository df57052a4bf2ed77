// RUN: after form-clusters unguarded interpret=8 group=1
// Neighbouring loads come together in the order of their addresses, and so do stores to another buffer.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out) {
    out[1] = in[5] * 3;
    out[0] = in[4] * 5;
}

// check: load i32
// not: mul
// not: store
// check: load i32
// check: store i32
// nextln: store i32
// check: out = 20 15 2
