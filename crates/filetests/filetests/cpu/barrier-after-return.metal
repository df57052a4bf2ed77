// RUN: after vectorize lanes=8 unguarded
// When some lanes have returned, the mask of the others is saved across a barrier.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, device int* out,
                 uint i [[thread_position_in_grid]])
{
    if (x[i] > 0)
        return;
    y[i] = 1;
    threadgroup_barrier(mem_flags::mem_device);
    out[i] = y[i ^ 8];
}

// check: $(slot=$V) = getelementptr i8, ptr %frame, i64
// nextln: store <8 x i1> $V, ptr $slot
// check: $(saved=$V) = getelementptr i8, ptr %frame, i64
// nextln: load <8 x i1>, ptr $saved
