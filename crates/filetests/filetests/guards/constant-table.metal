// RUN: after guard-visible interpret
// A constant table is guarded before LLVM runs too. Past its end it reads as zero.

#include <metal_stdlib>
using namespace metal;

constant uint table[] = {5, 6, 7};

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    out[t] = table[t];
}

// check: icmp ult i64
// check: load i32
// check: out = 5 6 7 0
