#include <metal_stdlib>
using namespace metal;

// Pixels are floats side by side, in rows. Those beyond the edges count as zero.
static bool is_inside(int2 pixel, uint width, uint height) {
    return all(uint2(pixel) < uint2(width, height));
}

// Blends an RGBA picture's blur with the strength of its edges, and lightens the result.
kernel void image_processing_pipeline(device const packed_float4* picture [[buffer(0)]],
                                      device packed_float4* result [[buffer(1)]],
                                      constant uint& width [[buffer(3)]],
                                      constant uint& height [[buffer(4)]],
                                      uint2 pixel [[thread_position_in_grid]]) {
    if (!is_inside(int2(pixel), width, height)) return;
    float4 blur = 0, across = 0, down = 0;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            int2 near = int2(pixel) + int2(x, y);
            if (!is_inside(near, width, height)) continue;
            float4 colour = picture[near.y * width + near.x];
            float weight_x = 2 - abs(x), weight_y = 2 - abs(y);
            blur += colour * (weight_x * weight_y / 16);
            across += colour * (x * weight_y);
            down += colour * (y * weight_x);
        }
    }
    float4 blend = 0.7 * blur + 0.3 * sqrt(across * across + down * down);
    result[pixel.y * width + pixel.x] = saturate(pow(blend, float4(0.8)));
}

// The binomial blur of a texture.
kernel void gaussian_blur_3x3(texture2d<float, access::read> picture,
                              texture2d<float, access::write> result,
                              uint2 pixel [[thread_position_in_grid]]) {
    float4 total = 0;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            int2 near = int2(pixel) + int2(x, y);
            if (!is_inside(near, picture.get_width(), picture.get_height())) continue;
            total += picture.read(uint2(near)) * float((2 - abs(x)) * (2 - abs(y)));
        }
    }
    result.write(total / 16, pixel);
}

// A Gaussian of deviation 1, integrated over the pixels at distances 0, 1 and 2.
constant float GAUSSIAN[3] = {0.38774, 0.24477, 0.06136};

kernel void gaussian_blur_5x5_buffer(device const float* picture, device float* result,
                                     constant uint& width, constant uint& height,
                                     constant uint& channels,
                                     uint2 pixel [[thread_position_in_grid]]) {
    if (!is_inside(int2(pixel), width, height)) return;
    for (uint channel = 0; channel < min(channels, 4u); ++channel) {
        float total = 0;
        for (int y = -2; y <= 2; ++y) {
            for (int x = -2; x <= 2; ++x) {
                int2 near = int2(pixel) + int2(x, y);
                if (!is_inside(near, width, height)) continue;
                float value = picture[(near.y * width + near.x) * channels + channel];
                total += value * GAUSSIAN[abs(x)] * GAUSSIAN[abs(y)];
            }
        }
        result[(pixel.y * width + pixel.x) * channels + channel] = total;
    }
}
