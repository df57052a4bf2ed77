// RUN: after optimize interpret
// LLVM unrolls and folds the loop, and what it makes is read back.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint sum = 0;
    for (uint k = 0; k < 5; ++k) sum += t;
    out[t] = sum;
}

// not: phi
// check: mul i32 $V, 5
// check: out = 0 5 10 15
