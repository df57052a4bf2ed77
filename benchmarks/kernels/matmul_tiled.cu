// Square matrix product through shared 16 x 16 tiles: two barriers inside a loop.

constexpr int TILE = 16;

extern "C" __global__ void matmul_tiled(const float* __restrict__ a,
                                        const float* __restrict__ b,
                                        float* __restrict__ out,
                                        int n)
{
    __shared__ float tile_a[TILE][TILE];
    __shared__ float tile_b[TILE][TILE];
    int local_x = threadIdx.x;
    int local_y = threadIdx.y;
    int x = blockIdx.x * blockDim.x + local_x;
    int y = blockIdx.y * blockDim.y + local_y;
    float sum = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        tile_a[local_y][local_x] = a[y * n + base + local_x];
        tile_b[local_y][local_x] = b[(base + local_y) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) {
            sum += tile_a[local_y][k] * tile_b[k][local_x];
        }
        __syncthreads();
    }
    out[y * n + x] = sum;
}
