// Inclusive sums within each group, after Hillis and Steele.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint GROUP = 256;

kernel void prefix_scan(device const uint* values [[buffer(0)]],
                        device uint* out [[buffer(1)]],
                        uint i [[thread_position_in_grid]],
                        uint lid [[thread_position_in_threadgroup]])
{
    threadgroup uint sums[GROUP];
    sums[lid] = values[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint distance = 1; distance < GROUP; distance *= 2) {
        uint earlier = lid >= distance ? sums[lid - distance] : 0;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        sums[lid] += earlier;
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }
    out[i] = sums[lid];
}
