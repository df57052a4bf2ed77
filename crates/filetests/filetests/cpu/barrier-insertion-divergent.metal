// RUN: after form-clusters group=16x16 alignment=1 target=x86-64-v4
// No barrier is added where some threads might not arrive.

#include <metal_stdlib>
using namespace metal;

// Ends a case with a number that the checks can find, and a barrier of its own.
#define SYNC(number) out[t] = number, threadgroup_barrier(mem_flags::mem_threadgroup)

kernel void test(device const float* x, device float* y, device int* out,
                
                 uint2 local [[thread_position_in_threadgroup]])
{
    threadgroup float a[2048], b[256];
    uint t = local.y * 16 + local.x;
    a[t] = b[t] = x[t];
    SYNC(100);

    if (x[t] > 0) a[t] = a[t ^ 32];
    SYNC(101);

    // Another threadgroup may change `y` while this one reads it.
    if (y[0] > 0) a[t] = a[t ^ 32];
    SYNC(102);

    if (t == 0) b[0] = 0;
    if (b[0] > 0) a[t] = a[t ^ 32];
    SYNC(103);

    threadgroup atomic_uint* turn = (threadgroup atomic_uint*)b;
    while (atomic_load_explicit(turn, memory_order_relaxed) != t / 32) {}
    atomic_store_explicit(turn, t / 32 + 1, memory_order_relaxed);
    SYNC(104);

    // This one does need a barrier, which shows that the cases above could have had one.
    a[t] = a[t ^ 32];
    SYNC(105);
    y[t] = a[t ^ 1] + b[t ^ 1];
}

// regex: ANY=call void @__am_(thread|simd)group_barrier
// regex: THREADGROUP=call void @__am_threadgroup_barrier
// regex: SIMD=call void @__am_simdgroup_barrier

// not: $ANY
// check: store i32 100
// check: $THREADGROUP

// not: $ANY
// check: store i32 101
// check: $THREADGROUP

// not: $ANY
// check: store i32 102
// check: $THREADGROUP

// not: $ANY
// check: store i32 103
// check: $THREADGROUP

// not: $ANY
// check: store i32 104
// check: $THREADGROUP

// not: $ANY
// check: $THREADGROUP
// not: $ANY
// check: store i32 105
// check: $THREADGROUP
// not: $ANY
