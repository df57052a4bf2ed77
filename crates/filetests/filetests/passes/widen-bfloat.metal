// RUN: after widen-small-floats interpret math=safe target=sm_90
// A GPU does halves itself, but bfloat is widened there too. 257 rounds to even.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    out[t] = uint(bfloat(out[t]) + bfloat(256));
}

// not: bfloat
// check: fadd float
// not: bfloat
// check: out = 256 256 258 260
