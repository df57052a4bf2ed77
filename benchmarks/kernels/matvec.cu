// Matrix times vector, one thread per row: neighbouring threads read a whole row apart.

extern "C" __global__ void matvec(const float* __restrict__ matrix,
                                  const float* __restrict__ x,
                                  float* __restrict__ out,
                                  int rows,
                                  int cols)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int k = 0; k < cols; ++k) {
        sum += matrix[row * cols + k] * x[k];
    }
    out[row] = sum;
}
