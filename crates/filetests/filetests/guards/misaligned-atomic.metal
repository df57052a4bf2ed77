// RUN: after guard-hidden interpret
// An atomic's guard also tests its alignment. Only the first thread's is aligned.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uchar* out, uint t [[thread_index_in_threadgroup]]) {
    atomic_fetch_add_explicit((device atomic_uint*)(out + t), 5u, memory_order_relaxed);
}

// check: and i64 $V, 3
// check: atomicrmw add
// check: out = 5 1 2 3
// nextln: a fault was reported
