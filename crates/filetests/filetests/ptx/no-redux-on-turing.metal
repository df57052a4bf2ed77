// RUN: after compile-ptx unguarded target=sm_75
// An older target gets only instructions that it has.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* x, uint i [[thread_position_in_grid]]) {
    x[i] = simd_max(x[i]);
}

// check: .target sm_75
// not: redux
// not: griddepcontrol
// check: shfl.sync.bfly
