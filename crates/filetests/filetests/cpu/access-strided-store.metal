// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// The components of a float4 are interleaved and stored as whole vectors.

kernel void test(device float4* w, uint i [[thread_position_in_grid]])
{
    w[i] = float4(i, 1, 2, 3);
}

// check: store 4 x float to w: strided by 4
// not: scatter
// check: shufflevector
// check: store <8 x i32>
// not: scatter
// not: masked.store
