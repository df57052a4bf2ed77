// RUN: after hide-wide-products unguarded
// A product that cannot be negative, as in a hash, is left alone.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
    out[i] = mulhi(in[i], out[i]);
}

// check: mul i64
// not: xor
