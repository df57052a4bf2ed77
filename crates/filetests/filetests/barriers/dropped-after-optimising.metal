// RUN: after place-barriers,confirm-barriers
// The distance is zero, which shows only once LLVM has folded the loop. The barrier then goes.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, uint t [[thread_index_in_threadgroup]]) {
    uint distance = 1;
    for (uint k = 0; k < 3; ++k) distance = distance * distance - k / 2;
    slot[t] = slot[t ^ distance * 32] + 1;
}

// check: call void @__am_tentative_barrier()
// check: after confirm-barriers
// not: _barrier()
// check: store i32
