// RUN: after guard-visible,form-clusters interpret
// A local is guarded before LLVM runs, which would otherwise assume that the index is in bounds.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint pair[2] = {5, 6};
    pair[out[t]] += 10;
    out[t] = pair[0] + pair[t];
}

// check: icmp ult i64
// check: call void @__am_fault
// check: after form-clusters
// check: out = 30 21 5 5
// nextln: a fault was reported
