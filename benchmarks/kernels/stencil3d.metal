// One step of diffusion in a cube, with seven points and a fixed boundary.
#include <metal_stdlib>
using namespace metal;

kernel void stencil3d(device const float* field [[buffer(0)]],
                      device float* out [[buffer(1)]],
                      constant uint& n [[buffer(2)]],
                      constant float& rate [[buffer(3)]],
                      uint3 position [[thread_position_in_grid]])
{
    uint x = position.x, y = position.y, z = position.z;
    uint i = (z * n + y) * n + x;
    float value = field[i];
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) {
        float around = field[i - 1] + field[i + 1] + field[i - n] + field[i + n]
                     + field[i - n * n] + field[i + n * n];
        value += rate * (around - 6.0f * value);
    }
    out[i] = value;
}
