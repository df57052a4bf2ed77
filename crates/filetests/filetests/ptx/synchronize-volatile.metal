// RUN: after synchronize-volatile target=sm_90 unguarded
// Lanes may communicate through volatile memory, so the warp synchronises before each access.

#include <metal_stdlib>
using namespace metal;

kernel void test(volatile device uint* x, uint i [[thread_position_in_grid]]) {
    x[i] = x[i + 1];
}

// check: call void @__am_simdgroup_barrier()
// nextln: load volatile
// check: call void @__am_simdgroup_barrier()
// nextln: store volatile
