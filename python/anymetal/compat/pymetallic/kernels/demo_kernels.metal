#include <metal_stdlib>
using namespace metal;

kernel void vector_add(device const float* a, device const float* b, device float* sum,
                       uint i [[thread_position_in_grid]]) {
    sum[i] = a[i] + b[i];
}

// The share of `limit` steps for which each point from -2.5 - i to 1 + i stays within 2 of zero.
kernel void mandelbrot(device float* shares, constant uint& width, constant uint& height,
                       constant uint& limit, uint2 pixel [[thread_position_in_grid]]) {
    if (any(pixel >= uint2(width, height))) return;
    float2 c = float2(pixel) / float2(width, height) * float2(3.5, 2) - float2(2.5, 1);
    uint steps = 0;
    for (float2 z = 0; steps < limit && length_squared(z) < 4; ++steps) {
        z = float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    }
    shares[pixel.y * width + pixel.x] = float(steps) / limit;
}
