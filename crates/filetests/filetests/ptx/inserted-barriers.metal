// RUN: after compile-ptx target=sm_90 unguarded
// An inserted barrier is a warp's where that is enough, and else the block's.

#include <metal_stdlib>
using namespace metal;

kernel void test(threadgroup uint* slot, uint t [[thread_index_in_threadgroup]]) {
    slot[t] = slot[t ^ 16] + 1;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    slot[t] = slot[t ^ 32] + 1;
}

// check: ld.shared
// check: bar.warp.sync
// not: barrier.sync
// check: st.shared
// check: barrier.sync
// check: ld.shared
// check: barrier.sync
// check: st.shared
