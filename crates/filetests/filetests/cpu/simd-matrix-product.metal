// RUN: after vectorize lanes=32 unguarded target=x86-64-v4
// A product of SIMD-group matrices is constant shuffles and fused multiply-adds.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y)
{
    simdgroup_float8x8 a;
    simdgroup_load(a, x, 8);
    simdgroup_multiply(a, a, a);
    simdgroup_store(a, y, 8);
}

// check: $(left=$V) = shufflevector <16 x float>
// nextln: $(right=$V) = shufflevector <16 x float>
// nextln: @llvm.fma
// sameln: <16 x float> $left, <16 x float> $right
