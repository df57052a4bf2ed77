// Row softmax, one group of 32 threads per row, reduced across lanes.

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr float LOWEST = -3.402823466e+38f;

static __device__ float warp_max(float value)
{
    for (int mask = LANES / 2; mask > 0; mask >>= 1) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, mask));
    }
    return value;
}

static __device__ float warp_sum(float value)
{
    for (int mask = LANES / 2; mask > 0; mask >>= 1) {
        value += __shfl_xor_sync(ALL_LANES, value, mask);
    }
    return value;
}

extern "C" __global__ void softmax(const float* __restrict__ values,
                                   float* __restrict__ out,
                                   int cols)
{
    int row = blockIdx.x;
    int lane = threadIdx.x;
    const float* src = values + row * cols;
    float* dst = out + row * cols;

    float peak = LOWEST;
    for (int k = lane; k < cols; k += LANES) peak = fmaxf(peak, src[k]);
    peak = warp_max(peak);

    float total = 0.0f;
    for (int k = lane; k < cols; k += LANES) {
        float e = expf(src[k] - peak);
        dst[k] = e;
        total += e;
    }
    float scale = 1.0f / warp_sum(total);

    for (int k = lane; k < cols; k += LANES) dst[k] *= scale;
}
