// Square matrix product, one thread per output element.

extern "C" __global__ void matmul_naive(const float* __restrict__ a,
                                        const float* __restrict__ b,
                                        float* __restrict__ out,
                                        int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) {
        sum += a[y * n + k] * b[k * n + x];
    }
    out[y * n + x] = sum;
}
