// RUN: after vectorize lanes=32 unguarded
// A reduction replaces inactive lanes by its identity, and then halves the vector five times.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* index, device int* out, uint i [[thread_position_in_grid]])
{
    if (index[i] > 3)
        out[i] = simd_product(index[i]);
}

// check: select <8 x i1> $V, <8 x i32> $V, <8 x i32> splat (i32 1)
// check: mul <16 x i32>
// check: mul <8 x i32>
// check: mul <4 x i32>
// check: mul <2 x i32>
// check: mul i32
