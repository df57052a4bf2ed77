// RUN: after compile-ptx bytes=x:64 target=sm_90 unguarded
// Inline bytes are read from the parameter block, with no copy, even at an index that varies.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i % 16];
}

// not: ld.global
// not: ld.local
// check: st.global
