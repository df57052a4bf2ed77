// Sums of the rows of a matrix of INPUT, with or without weights, carried out in WORKING.

#include <metal_stdlib>
using namespace metal;

// Gives lane 0 the sum over its SIMD-group.
template <typename T> T sum_of_lanes(T value, uint) { return simd_sum(value); }

// Metal's SIMD-group functions take no 64-bit integers.
template <> ulong sum_of_lanes(ulong value, uint width) {
    for (uint distance = width / 2; distance > 0; distance /= 2) {
        value += as_type<ulong>(simd_shuffle_xor(as_type<uint2>(value), ushort(distance)));
    }
    return value;
}

template <bool weighted>
WORKING add_term(WORKING sum, const device INPUT* row, const device INPUT* weights, uint i) {
    return weighted ? sum + WORKING(row[i]) * WORKING(weights[i]) : sum + WORKING(row[i]);
}

template <bool weighted>
WORKING sum_short_row(const device INPUT* row, const device INPUT* weights, uint length) {
    WORKING sum = 0;
    for (uint i = 0; i < length; ++i) {
        sum = add_term<weighted>(sum, row, weights, i);
    }
    return sum;
}

// Neighbouring lanes read neighbouring elements. Four sums keep four reads in flight.
template <bool weighted>
WORKING sum_segment(const device INPUT* row, const device INPUT* weights, uint length, uint lane,
                    uint width) {
    WORKING first = 0, second = 0, third = 0, fourth = 0;
    uint start = 0;
    for (; start + 4 * width <= length; start += 4 * width) {
        first = add_term<weighted>(first, row, weights, start + lane);
        second = add_term<weighted>(second, row, weights, start + width + lane);
        third = add_term<weighted>(third, row, weights, start + 2 * width + lane);
        fourth = add_term<weighted>(fourth, row, weights, start + 3 * width + lane);
    }
    for (; start < length; start += width) {
        if (start + lane < length) {
            first = add_term<weighted>(first, row, weights, start + lane);
        }
    }
    return sum_of_lanes<WORKING>((first + second) + (third + fourth), width);
}

// One thread for each row.
kernel void sum_short_rows(const device INPUT* matrix, device OUTPUT* out, constant uint& length,
                           uint row [[thread_position_in_grid]]) {
    out[row] = OUTPUT(sum_short_row<false>(matrix + ulong(row) * length, matrix, length));
}

kernel void dot_short_rows(const device INPUT* matrix, device OUTPUT* out, constant uint& length,
                           const device INPUT* weights, uint row [[thread_position_in_grid]]) {
    out[row] = OUTPUT(sum_short_row<true>(matrix + ulong(row) * length, weights, length));
}

// One threadgroup, which is one SIMD-group, for each segment (x) of each row (y).
#define SEGMENT_PARAMETERS                                                                    \
    const device INPUT *matrix, device OUTPUT *out, constant ulong &length,                   \
        constant uint &segment_length, uint2 group [[threadgroup_position_in_grid]],          \
        uint2 groups [[threadgroups_per_grid]], uint lane [[thread_index_in_simdgroup]],      \
        uint width [[threads_per_simdgroup]]

template <bool weighted>
void store_segment(const device INPUT* matrix, const device INPUT* weights, device OUTPUT* out,
                   ulong length, uint segment_length, uint2 group, uint segments, uint lane,
                   uint width) {
    const ulong start = ulong(group.x) * segment_length;
    const uint count = uint(min(length - start, ulong(segment_length)));
    const WORKING sum = sum_segment<weighted>(matrix + group.y * length + start, weights + start,
                                              count, lane, width);
    if (lane == 0) {
        out[ulong(group.y) * segments + group.x] = OUTPUT(sum);
    }
}

kernel void sum_segments(SEGMENT_PARAMETERS) {
    store_segment<false>(matrix, matrix, out, length, segment_length, group, groups.x, lane, width);
}

kernel void dot_segments(SEGMENT_PARAMETERS, const device INPUT* weights) {
    store_segment<true>(matrix, weights, out, length, segment_length, group, groups.x, lane, width);
}
