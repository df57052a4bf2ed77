// RUN: after place-barriers
// With 64 threads, `k * 64 + t` is another address for each, whatever `k` is.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, constant uint& count, uint t [[thread_index_in_threadgroup]]) {
    for (uint k = 0; k < count; ++k) slot[k * 64 + t] += 1;
}

// not: _barrier()
// check: store i32
// not: _barrier()
