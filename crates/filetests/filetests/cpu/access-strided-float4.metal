// RUN: after plan-vectorization,compile-native group=16x16 alignment=1 target=x86-64-v4
// The components of a float4 are loaded as whole vectors and separated by shuffles.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float4* v, device float* y, uint2 p [[thread_position_in_grid]])
{
    float4 value = v[p.x];
    y[p.x] = dot(value, value);
}

// check: load 4 x float from v: strided by 4
// check: $(=vperm)
