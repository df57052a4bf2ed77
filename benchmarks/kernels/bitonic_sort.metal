// Each group sorts its own keys with a bitonic network.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint GROUP = 256;

kernel void bitonic_sort(device const float* values [[buffer(0)]],
                         device float* out [[buffer(1)]],
                         uint i [[thread_position_in_grid]],
                         uint lid [[thread_position_in_threadgroup]])
{
    threadgroup float keys[GROUP];
    keys[lid] = values[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint size = 2; size <= GROUP; size *= 2) {
        for (uint distance = size / 2; distance > 0; distance /= 2) {
            uint partner = lid ^ distance;
            if (partner > lid) {
                float a = keys[lid], b = keys[partner];
                if ((a > b) == ((lid & size) == 0)) {
                    keys[lid] = b;
                    keys[partner] = a;
                }
            }
            threadgroup_barrier(mem_flags::mem_threadgroup);
        }
    }
    out[i] = keys[lid];
}
