// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// A record at an arbitrary index is one move for each lane, not one gather for each field.

kernel void test(device const float4* v, device const uint* index, device float4* w,
                 uint i [[thread_position_in_grid]])
{
    w[i] = v[index[i]] * 2;
}

// check: load 4 x float from v: coalesced into 8 segments
// check: define internal void @run
// not: masked.gather
// check: load <4 x i32>
