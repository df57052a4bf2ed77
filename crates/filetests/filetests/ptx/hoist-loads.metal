// RUN: after hoist-loads target=sm_90 unguarded
// Both read-only loads start before the first store, so the thread waits for memory once.

#include <metal_stdlib>
using namespace metal;

kernel void test(device const uint* a, device const uint* b, threadgroup uint* tile,
                 uint t [[thread_index_in_threadgroup]]) {
    tile[t] = a[t];
    tile[t + 64] = b[t];
}

// check: load i32
// not: store
// check: load i32
// check: store i32
// check: store i32
