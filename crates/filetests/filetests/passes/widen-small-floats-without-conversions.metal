// RUN: after widen-small-floats interpret math=safe target=x86-64-v2
// Without F16C, LLVM would call a library to convert halves. None is left for it to see.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    half x = half(out[t]) + 2047.0h;
    out[t] = uint(x * 0.5h);
}

// not: half
// check: out = 1023 1024 1024 1025
