// RUN: after optimize interpret
// Division by zero is defined, so LLVM cannot take it as proof that the store never runs.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint zero = t / 8;
    out[t] = 6 / zero + 1;
}

// check: store i32
// check: out = 7 7 7 7
