// RUN: after compile-ptx,keep-half-denormals target=sm_90 unguarded
// Floats flush denormals and halves do not, though LLVM makes both do so.

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* f, device half* h, uint i [[thread_position_in_grid]]) {
    f[i] += f[i + 1];
    h[i] = max(h[i] + h[i + 1], h[i + 2]);
}

// check: add.ftz.f16
// check: after keep-half-denormals
// unordered: add.ftz.f32
// unordered: add.f16
// unordered: max.f16
