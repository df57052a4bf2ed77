// RUN: after compile-ptx target=sm_90
// A `float4` is one load and one store even under guards. No intrinsic is left as a call.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const float4* x, device float4* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i] * 2;
}

// not: call
// check: .maxntid 64
// check: ld.global.nc.v4
// not: ld.global.nc.v4
// check: st.global.v4
// not: .v4
// not: call
