// RUN: after guard-hidden interpret
// A pointer of unknown origin is tested against everything that is bound.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* first, device uint* second, uint t [[thread_index_in_threadgroup]]) {
    ulong address = ulong(second) ^ ulong(first[0]);
    ((device uint*)address)[t] = 9;
}

// check: icmp ult i64
// check: icmp ult i64
// check: call void @__am_fault(i32 -1,
// check: second = 9 9 9 9
