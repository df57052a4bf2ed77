// RUN: after plan-vectorization,vectorize lanes=8 unguarded target=x86-64-v4 bytes=n:4
// A clamped index is nearly always contiguous. The code tests that, and keeps a gather or scatter
// for the edge.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    y[min(i, n)] = x[min(i + 1, n)];
}

// check: load float from x: contiguous (speculated)
// check: store float to y: contiguous (speculated)
// check: llvm.expect
// check: load <8 x float>
// check: llvm.masked.gather
// check: llvm.expect
// check: store <8 x float>
// check: llvm.masked.scatter
