// RUN: after hide-wide-products interpret
// LLVM 22 would take the top bits of this product from `pmulhw`, which has only bits 16 to 31.

#include <metal_stdlib>
using namespace metal;

kernel void test(device int* out, uint t [[thread_index_in_threadgroup]]) {
    out[t] = short(long(short(out[t])) * -30000 >> 48);
}

// check: $(product=$V) = mul i64
// check: $(hidden=$V) = xor i64 $product
// check: $()shr i64 $hidden, 48
// check: out = 0 -1 -1 -1
