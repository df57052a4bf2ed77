// Matrix transpose through a padded tile, four elements to a thread.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint TILE = 32;
constant constexpr uint ROWS = 8;

kernel void transpose(device const float* matrix [[buffer(0)]],
                      device float* out [[buffer(1)]],
                      constant uint& n [[buffer(2)]],
                      uint2 lid [[thread_position_in_threadgroup]],
                      uint2 group [[threadgroup_position_in_grid]])
{
    threadgroup float tile[TILE][TILE + 1];
    uint2 corner = group * TILE;
    for (uint k = 0; k < TILE; k += ROWS) {
        tile[lid.y + k][lid.x] = matrix[(corner.y + lid.y + k) * n + corner.x + lid.x];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint k = 0; k < TILE; k += ROWS) {
        out[(corner.x + lid.y + k) * n + corner.y + lid.x] = tile[lid.x][lid.y + k];
    }
}
