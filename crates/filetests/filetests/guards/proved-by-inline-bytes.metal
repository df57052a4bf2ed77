// RUN: after form-clusters bytes=in:8
// The size of inline bytes is part of the variant, so a constant offset into them is proved.

#include <metal_stdlib>
using namespace metal;

kernel void test(constant uint* in, device uint* out) {
    out[0] = in[1];
}

// check: define
// not: __am_binding_size_0
// not: br i1
// check: load i32
