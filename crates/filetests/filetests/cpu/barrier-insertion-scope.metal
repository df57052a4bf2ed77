// RUN: after form-clusters group=16x16 alignment=1 target=x86-64-v4 bytes=n:4
// A read that another thread may overwrite gets a barrier: a SIMD-group's if that is enough, else
// the threadgroup's.

#include <metal_stdlib>
using namespace metal;

// Ends a case with a number that the checks can find, and a barrier of its own.
#define SYNC(number) out[t] = number, threadgroup_barrier(mem_flags::mem_threadgroup)

kernel void test(device const float* x, device float* y, device int* out,
                 constant uint& n, uint2 local [[thread_position_in_threadgroup]])
{
    threadgroup float a[2048], b[256];
    uint t = local.y * 16 + local.x;
    a[t] = b[t] = x[t];
    SYNC(100);

    a[t] = a[t ^ 32];
    SYNC(101);

    a[t] = a[t ^ 16];
    SYNC(102);

    a[t] = a[t / 32 * 32 + n % 32];
    SYNC(103);

    a[t] = a[t ^ n];
    b[t] = a[t] + 1;
    SYNC(104);

    float v = a[0];
    for (uint k = 0; k < n; ++k) a[k * 256 + t] = v;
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
// check: $THREADGROUP
// not: $ANY
// check: store i32 101
// check: $THREADGROUP

// not: $ANY
// check: $SIMD
// not: $ANY
// check: store i32 102
// check: $THREADGROUP

// not: $ANY
// check: $SIMD
// not: $ANY
// check: store i32 103
// check: $THREADGROUP

// not: $ANY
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
