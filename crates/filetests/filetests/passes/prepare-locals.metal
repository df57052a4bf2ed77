// RUN: after prepare-locals interpret
// Locals are filled with zeros, and those whose address escapes are hidden from the optimiser.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint first[2] = {}, second[2] = {};
    thread uint* both[2] = {first, second};
    both[t % 2][1] = 5;
    out[t] = second[1];
}

// check: llvm.memset
// check: call ptr @__am_opaque
// check: llvm.memset
// check: call ptr @__am_opaque
// check: out = 0 5 0 5
