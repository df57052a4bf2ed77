// RUN: after prepare-locals,soften-unrolling
// A demand for full unrolling becomes a request, so that a long loop cannot take minutes to compile.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out) {
    #pragma clang loop unroll(full)
    for (uint k = 0; k < 100; ++k) out[k] = k;
}

// check: after prepare-locals
// check: llvm.loop.unroll.full
// check: after soften-unrolling
// not: llvm.loop.unroll.full
// check: llvm.loop.unroll.enable
