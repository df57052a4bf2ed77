// RUN: after optimize,reveal-locals interpret
// Once LLVM is done, the hidden locals are plain addresses again.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint first[2] = {}, second[2] = {};
    thread uint* both[2] = {first, second};
    both[t % 2][1] = 5;
    out[t] = second[1];
}

// check: __am_opaque
// check: after reveal-locals
// not: __am_opaque
// check: out = 0 5 0 5
