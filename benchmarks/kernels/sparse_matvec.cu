// A compressed sparse row matrix times a vector, one thread to a row.

extern "C" __global__ void sparse_matvec(const int* __restrict__ starts,
                                         const int* __restrict__ columns,
                                         const float* __restrict__ entries,
                                         const float* __restrict__ x,
                                         float* __restrict__ out)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += entries[k] * x[columns[k]];
    out[row] = sum;
}
