// RUN: after anchor-nested-loops,form-clusters,plan-vectorization,vectorize target=x86-64-v3 lanes=32 group=32
#include <metal_stdlib>
using namespace metal;

kernel void count(device const uint* keys, device uint* counts,
                  uint i [[thread_position_in_grid]]) {
    uint key = keys[i];
    for (;;) {
        if (simd_broadcast_first(key) == key) {
            counts[i] = simd_sum(1u);
            break;
        }
    }
}
// check: kernel
