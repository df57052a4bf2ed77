// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// One core runs a whole threadgroup, so a threadgroup atomic needs no locked instruction.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* index, device int* out, uint i [[thread_position_in_grid]])
{
    threadgroup atomic_uint bins[16];
    out[i] = atomic_fetch_add_explicit(bins + index[i], 1, memory_order_relaxed);
}

// regex: END=\n
// check: atomic i32 on bins: per lane$END
// check: define internal void @run
// not: atomicrmw
// not: cmpxchg
