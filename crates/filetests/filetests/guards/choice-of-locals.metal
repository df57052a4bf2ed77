// RUN: after guard-hidden interpret
// A store to one of two locals is made for each in turn, under a predicate, so that both can stay in
// registers.

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint t [[thread_index_in_threadgroup]]) {
    uint first[2] = {1, 2}, second[2] = {3, 4};
    (t < 2 ? first : second)[t % 2] = 10;
    out[t] = first[out[t] % 2] * 100 + second[out[t] % 2];
}

// check: icmp eq i32
// check: store i32 10
// check: icmp eq i32
// check: store i32 10
// check: out = 1003 1004 110 210
