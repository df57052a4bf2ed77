// RUN: after compile-ptx,hide-negations target=sm_90 unguarded
// `ptxas` would lose the sign of a negated operand in a maximum of three.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const int* x, device int* y) {
    *y = max(max(x[0], -x[1]), x[2]);
}

// check: neg.s32
// check: after hide-negations
// not: neg.s32
// check: not.b32
// nextln: add.s32
// not: neg.s32
