// One step of diffusion in a cube, with seven points and a fixed boundary.

extern "C" __global__ void stencil3d(const float* __restrict__ field,
                                     float* __restrict__ out,
                                     int n,
                                     float rate)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int i = (z * n + y) * n + x;
    float value = field[i];
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) {
        float around = field[i - 1] + field[i + 1] + field[i - n] + field[i + n]
                     + field[i - n * n] + field[i + n * n];
        value += rate * (around - 6.0f * value);
    }
    out[i] = value;
}
