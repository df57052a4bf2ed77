// RUN: after form-clusters group=16x16 alignment=1 target=x86-64-v4
// The threadgroup's shape and a branch prove these accesses in bounds, so no fault is recorded.

#include <metal_stdlib>
using namespace metal;

kernel void test(uint2 local [[thread_position_in_threadgroup]])
{
    threadgroup float row[16][16];
    row[local.y][local.x] = 1;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (local.x < 8)
        row[local.y][local.x + 8] = 2;
}

// not: __am_fault
// check: store float
// not: __am_fault
// check: store float
// not: store float
// not: __am_fault
