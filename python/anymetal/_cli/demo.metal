// Draws a Julia set, spreading the palette evenly over the picture by histogram equalisation.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint LEVELS = 256;

struct View {
    float2 corner;
    float2 seed;
    float pitch;
    uint width;
};

// How soon each point escapes, from 0 to LEVELS - 1, smoothed between whole steps.
kernel void escape(device float* levels,
                   constant View& view,
                   uint2 point [[thread_position_in_grid]])
{
    float2 z = view.corner + float2(point) * view.pitch;
    uint steps = 0;
    while (steps < LEVELS && length_squared(z) < 256.0f) {
        z = float2(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + view.seed;
        ++steps;
    }
    float overshoot = log2(log2(max(length_squared(z), 256.0f)) / 8.0f);
    levels[point.y * view.width + point.x] = clamp(steps - overshoot, 0.0f, LEVELS - 1.0f);
}

// Counts the points at each level: in threadgroup memory first, one group per row.
kernel void histogram(device const float* levels,
                      device atomic_uint* counts,
                      constant uint& width,
                      uint row [[threadgroup_position_in_grid]],
                      uint level [[thread_position_in_threadgroup]])
{
    threadgroup atomic_uint row_counts[LEVELS];
    atomic_store_explicit(&row_counts[level], 0u, memory_order_relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint x = level; x < width; x += LEVELS) {
        uint found = uint(levels[row * width + x]);
        atomic_fetch_add_explicit(&row_counts[found], 1u, memory_order_relaxed);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint count = atomic_load_explicit(&row_counts[level], memory_order_relaxed);
    atomic_fetch_add_explicit(&counts[level], count, memory_order_relaxed);
}

// The share of all points that lie below each level: a prefix sum within one group.
kernel void accumulate(device const uint* counts,
                       device float* shares,
                       uint level [[thread_position_in_threadgroup]],
                       uint simdgroup [[simdgroup_index_in_threadgroup]],
                       uint simdgroups [[simdgroups_per_threadgroup]])
{
    // GPUs differ in the width of a SIMD-group, so this has room for any.
    threadgroup uint subtotals[LEVELS];
    uint below = simd_prefix_exclusive_sum(counts[level]);
    uint subtotal = simd_sum(counts[level]);
    if (simd_is_first()) subtotals[simdgroup] = subtotal;
    threadgroup_barrier(mem_flags::mem_threadgroup);

    uint total = 0;
    for (uint other = 0; other < simdgroups; ++other) {
        total += subtotals[other];
        if (other < simdgroup) below += subtotals[other];
    }
    shares[level] = float(below) / float(total);
}

// Each pixel is the mean colour of two by two points.
kernel void paint(device const float* levels,
                  device const float* shares,
                  device packed_uchar3* pixels,
                  uint2 pixel [[thread_position_in_grid]],
                  uint2 size [[threads_per_grid]])
{
    float3 sum = 0.0f;
    for (uint corner = 0; corner < 4; ++corner) {
        uint2 point = 2 * pixel + uint2(corner % 2, corner / 2);
        float level = levels[point.y * 2 * size.x + point.x];
        uint whole = uint(level);
        float share = mix(shares[whole], shares[min(whole + 1, LEVELS - 1)], fract(level));
        float heat = share * share;
        sum += heat * (0.5f + 0.5f * cos(2.0f * M_PI_F * heat + float3(1.0f, 1.7f, 2.9f)) * heat
                     + float3(-0.1f, 0.1f, 0.4f) * (1.0f - heat));
    }
    pixels[pixel.y * size.x + pixel.x] = uchar3(rint(saturate(sum / 4.0f) * 255.0f));
}
