// RUN: after compile-ptx,add-complements target=sm_90 unguarded
// `ptxas` would fuse this subtraction with the product, and borrow where `x[2]` is zero.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* x, device long* y) {
    *y = (long(mulhi(x[0], x[1])) - long(x[2])) >> 32;
}

// check: sub.s64
// check: after add-complements
// not: sub.s64
// check: not.b64 sum,
