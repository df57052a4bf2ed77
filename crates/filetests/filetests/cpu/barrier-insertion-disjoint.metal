// RUN: after form-clusters group=16x16 alignment=1 target=x86-64-v4 bytes=n:4
// Threadgroup accesses that cannot touch another thread's element get no barrier.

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

    a[t] += b[t ^ 32];
    SYNC(101);

    a[t + 256] = a[255 - t];
    SYNC(102);

    a[n + t] *= 2;
    SYNC(103);

    a[t] = a[n % 8 + 256];
    SYNC(104);

    for (uint k = 0; k < n; ++k) a[k * 256 + t] *= 2;
    SYNC(105);

    for (uint k = 0; k < n; ++k) for (int j = 0; j < 4; ++j) a[t * 4 + j] += x[k];
    SYNC(106);

    threadgroup float* q = a + t;
    for (uint k = 0; k < n; ++k, q += 256) *q *= 2;
    SYNC(107);

    // Only once the loop is unrolled is it plain where these pointers lead.
    threadgroup float* rows[2];
    for (short k = 0; k < 2; ++k) rows[k] = a + 256 * k;
    for (short k = 0; k < 2; ++k) rows[k][t] *= 2;
    SYNC(108);

    float v = 0;
    if (t < 128) v = a[t + 128];
    if (t < 128) a[t] += v;
    SYNC(109);

    for (uint k = 0; k < n; ++k)
        atomic_fetch_add_explicit((threadgroup atomic_uint*)a + uint(x[k]), 1, memory_order_relaxed);
    SYNC(110);

    // This one does need a barrier, which shows that the cases above could have had one.
    a[t] = a[t ^ 32];
    SYNC(111);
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
// check: store i32 105
// check: $THREADGROUP

// not: $ANY
// check: store i32 106
// check: $THREADGROUP

// not: $ANY
// check: store i32 107
// check: $THREADGROUP

// not: $ANY
// check: store i32 108
// check: $THREADGROUP

// not: $ANY
// check: store i32 109
// check: $THREADGROUP

// not: $ANY
// check: store i32 110
// check: $THREADGROUP

// not: $ANY
// check: $THREADGROUP
// not: $ANY
// check: store i32 111
// check: $THREADGROUP
// not: $ANY
