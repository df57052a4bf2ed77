// The depth of a plane covered with balls, by sphere tracing.
#include <metal_stdlib>
using namespace metal;

static float distance_to_scene(float x, float y, float z)
{
    float u = x - 2.0f * floor(0.5f * x) - 1.0f, w = z - 2.0f * floor(0.5f * z) - 1.0f;
    float ball = sqrt(u * u + (y - 0.5f) * (y - 0.5f) + w * w) - 0.5f;
    return fmin(ball, y);
}

kernel void ray_march(device float* out [[buffer(0)]],
                      constant uint& size [[buffer(1)]],
                      constant uint& limit [[buffer(2)]],
                      uint2 pixel [[thread_position_in_grid]])
{
    uint column = pixel.x, row = pixel.y;
    float dx = (column + 0.5f) / size - 0.5f, dy = 0.2f - (row + 0.5f) / size;
    float dz = rsqrt(dx * dx + dy * dy + 1.0f);
    dx *= dz;
    dy *= dz;
    float depth = 0.0f;
    for (uint n = 0; n < limit && depth < 40.0f; ++n) {
        float gap = distance_to_scene(0.3f + depth * dx, 2.0f + depth * dy, depth * dz);
        if (gap < 0.001f) break;
        depth += gap;
    }
    out[row * size + column] = depth;
}
