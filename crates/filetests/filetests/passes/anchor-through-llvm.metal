// RUN: after optimize interpret
// LLVM must not move the sum out of the loop, where all four lanes would take part in it.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    for (uint k = 0;; ++k) {
        if (k == t) {
            out[t] = simd_sum(1u);
            break;
        }
    }
}

// check: __am_anchor
// check: out = 1 1 1 1
