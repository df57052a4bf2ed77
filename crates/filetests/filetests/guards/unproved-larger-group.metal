// RUN: after form-clusters group=65
// With 65 threads, the last is past the end of the tile. The guard stays.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    threadgroup uint tile[64];
    tile[t] = 7;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[0] = tile[0];
}

// check: call void @__am_fault
// check: store i32 7
// check: __am_threadgroup_barrier
