// RUN: after anchor-nested-loops
// An inner loop that starts an anchored one gets an anchor before it, or LLVM would merge the two headers.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint x = out[t];
    do {
        do x = x * 3 + 1; while (x % 8 != 0);
        x = simd_shuffle_xor(x, 1) / 8;
    } while (x > 100);
    out[t] = x;
}

// check: phi i32
// check: call void @__am_anchor()
// check: phi i32
// check: @__am_simd_shuffle
// check: call void @__am_anchor()
