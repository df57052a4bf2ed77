// In-place y = a * x + y on float4 elements, behind a bounds check.

extern "C" __global__ void saxpy4(const float4* __restrict__ x,
                                  float4* __restrict__ y,
                                  float a,
                                  unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float4 u = x[i];
    float4 v = y[i];
    y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}
