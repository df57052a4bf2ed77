// RUN: after form-clusters unguarded overlapping
// Where the buffers may overlap, the second load must stay after the first store.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out) {
    out[1] = in[5] * 3;
    out[0] = in[4] * 5;
}

// check: load i32
// check: store i32
// check: load i32
// check: store i32
