// Inclusive sums within each group, after Hillis and Steele.

constexpr int GROUP = 256;

extern "C" __global__ void prefix_scan(const unsigned* __restrict__ values,
                                       unsigned* __restrict__ out)
{
    __shared__ unsigned sums[GROUP];
    int lid = threadIdx.x, i = blockIdx.x * GROUP + lid;
    sums[lid] = values[i];
    __syncthreads();
    for (int distance = 1; distance < GROUP; distance *= 2) {
        unsigned earlier = lid >= distance ? sums[lid - distance] : 0;
        __syncthreads();
        sums[lid] += earlier;
        __syncthreads();
    }
    out[i] = sums[lid];
}
