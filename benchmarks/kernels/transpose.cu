// Matrix transpose through a padded tile, four elements to a thread.

constexpr int TILE = 32;
constexpr int ROWS = 8;

extern "C" __global__ void transpose(const float* __restrict__ matrix,
                                     float* __restrict__ out,
                                     int n)
{
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int k = 0; k < TILE; k += ROWS) tile[y + k][x] = matrix[(top + y + k) * n + left + x];
    __syncthreads();
    for (int k = 0; k < TILE; k += ROWS) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
