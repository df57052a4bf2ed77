// Byte histogram: atomics on a group's own bins, then atomics to merge. One thread per bin.

constexpr int BINS = 256;

extern "C" __global__ void histogram(const unsigned char* __restrict__ values,
                                     unsigned* __restrict__ out,
                                     int per_thread)
{
    __shared__ unsigned bins[BINS];
    int lid = threadIdx.x;
    bins[lid] = 0;
    __syncthreads();

    int base = blockIdx.x * per_thread * BINS + lid;
    for (int k = 0; k < per_thread; ++k) {
        atomicAdd(&bins[values[base + k * BINS]], 1u);
    }
    __syncthreads();

    atomicAdd(&out[lid], bins[lid]);
}
