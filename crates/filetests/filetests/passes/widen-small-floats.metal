// RUN: after widen-small-floats interpret math=safe
// With conversions but no arithmetic for halves, each step is done in float and rounded back: 2049 is not
// a half.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    half x = half(out[t]) + 2047.0h;
    out[t] = uint(x * 0.5h);
}

// not: fadd half
// check: fadd float
// check: fptrunc float
// check: fmul float
// check: fptrunc float
// check: out = 1023 1024 1024 1025
