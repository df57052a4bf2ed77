// RUN: after guard-hidden interpret
// A pointer that may lead into either buffer carries the size of the one that it does.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* odd, device uint* even, uint t [[thread_index_in_threadgroup]]) {
    device uint* chosen = t % 2 ? odd : even;
    chosen[t + 1] = 9;
}

// check: select i1 $V, i64
// check: odd = 0 1 9 3
// nextln: even = 0 9 2 9
// nextln: a fault was reported
