// One sum per group of 256 by halving: a barrier per level, ever fewer threads at work.

constexpr unsigned GROUP = 256;

extern "C" __global__ void reduce_tree(const float* __restrict__ values, float* __restrict__ out)
{
    __shared__ float partial[GROUP];
    unsigned lid = threadIdx.x;
    partial[lid] = values[blockIdx.x * blockDim.x + lid];
    __syncthreads();
    for (unsigned stride = GROUP / 2; stride > 0; stride >>= 1) {
        if (lid < stride) partial[lid] += partial[lid + stride];
        __syncthreads();
    }
    if (lid == 0) out[blockIdx.x] = partial[0];
}
