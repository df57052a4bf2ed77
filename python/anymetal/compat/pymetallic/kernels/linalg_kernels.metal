#include <metal_stdlib>
using namespace metal;

kernel void matrix_multiply(device const float* left, device const float* right,
                            device float* product, constant uint& rows, constant uint& columns,
                            constant uint& inner, uint2 at [[thread_position_in_grid]]) {
    if (any(at >= uint2(columns, rows))) return;
    float total = 0;
    for (uint i = 0; i < inner; ++i) total += left[at.y * inner + i] * right[i * columns + at.x];
    product[at.y * columns + at.x] = total;
}

kernel void vector_add(device const float* a, device const float* b, device float* sum,
                       uint i [[thread_position_in_grid]]) {
    sum[i] = a[i] + b[i];
}

kernel void vector_multiply(device const float* a, device const float* b, device float* product,
                            uint i [[thread_position_in_grid]]) {
    product[i] = a[i] * b[i];
}

kernel void vector_scale(device const float* values, device float* scaled, constant float& factor,
                         uint i [[thread_position_in_grid]]) {
    scaled[i] = values[i] * factor;
}

// Each threadgroup's share of the sum of the first `count` values.
kernel void reduce_sum(device const float* values, device float* sums, constant uint& count,
                       uint i [[thread_position_in_grid]],
                       uint group [[threadgroup_position_in_grid]],
                       uint place [[thread_index_in_threadgroup]],
                       uint simdgroup [[simdgroup_index_in_threadgroup]],
                       uint simdgroups [[simdgroups_per_threadgroup]]) {
    threadgroup float parts[32];
    float part = simd_sum(i < count ? values[i] : 0);
    if (simd_is_first()) parts[simdgroup] = part;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (place != 0) return;
    float total = 0;
    for (uint each = 0; each < simdgroups; ++each) total += parts[each];
    sums[group] = total;
}
