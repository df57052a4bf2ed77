// RUN: after reconverge,compile-ptx target=sm_90 unguarded
// Every lane passes a ballot, which tells those that take the branch whom to wait for.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
    float r = x[i];
    if (r > 0) r = simd_shuffle(r, 1);
    y[i] = r;
}

// check: call i32 @__am_simd_ballot
// check: after compile-ptx
// not: activemask
// check: vote.sync.ballot.b32 $(=\s*)$(mask=$V)
// not: vote
// check: shfl.sync.idx
// sameln: $mask;
