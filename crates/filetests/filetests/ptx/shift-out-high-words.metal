// RUN: after compile-ptx,shift-out-high-words target=sm_90 unguarded
// `ptxas` may take the high word of an unpacked product for the low one, so a shift takes its place.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const ulong* x, device uint* y) {
    *y = uint(x[0] * x[1] >> 32) * uint(x[2]);
}

// check: mov.b64$(=\s+){
// check: after shift-out-high-words
// not: mov.b64$(=\s+){
// check: shr.u64 high
