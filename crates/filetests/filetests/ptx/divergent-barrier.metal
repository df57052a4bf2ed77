// RUN: after reconverge target=sm_90 unguarded
// A barrier that only some lanes reach is moved to a checkpoint, where whole warps run it. It cannot hang
// the GPU.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    if (x[i] > 0) threadgroup_barrier(mem_flags::mem_device);
    y[i] = 1;
}

// check: $(lanes=$V) = call i32 @__am_simd_ballot
// check: $(any=$V) = icmp ne i32 $lanes, 0
// check: br i1 $any
// check: call void @__am_threadgroup_barrier()
