// 5 x 5 filter with clamped edges: loads are contiguous except at the borders.

extern "C" __global__ void conv5x5(const float* __restrict__ image,
                                   const float* __restrict__ weights,
                                   float* __restrict__ out,
                                   int width,
                                   int height)
{
    int centre_x = blockIdx.x * blockDim.x + threadIdx.x;
    int centre_y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int dy = -2; dy <= 2; ++dy) {
        int y = min(max(centre_y + dy, 0), height - 1);
        for (int dx = -2; dx <= 2; ++dx) {
            int x = min(max(centre_x + dx, 0), width - 1);
            sum += image[y * width + x] * weights[(dy + 2) * 5 + dx + 2];
        }
    }
    out[centre_y * width + centre_x] = sum;
}
