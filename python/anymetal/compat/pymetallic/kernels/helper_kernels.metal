#include <metal_stdlib>
using namespace metal;

struct FillParams {
    uint n;
    uint value;
};

kernel void fill_u32(device uint* words, constant FillParams& fill,
                     uint i [[thread_position_in_grid]]) {
    if (i < fill.n) words[i] = fill.value;
}

kernel void scalar_add_f32(device float* values, constant float& term, constant uint& count,
                           uint i [[thread_position_in_grid]]) {
    if (i < count) values[i] += term;
}

kernel void scalar_multiply_f32(device float* values, constant float& factor, constant uint& count,
                                uint i [[thread_position_in_grid]]) {
    if (i < count) values[i] *= factor;
}
