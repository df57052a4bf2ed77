// One radix-2 pass of Stockham's FFT, joining transforms of `span` points.

extern "C" __global__ void fft_pass(const float2* __restrict__ values,
                                    float2* __restrict__ out,
                                    int pairs,
                                    int span)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int k = i & (span - 1);
    float angle = -3.14159265f * k / span;
    float c = cosf(angle), s = sinf(angle);
    float2 a = values[i], b = values[i + pairs];
    float re = b.x * c - b.y * s, im = b.x * s + b.y * c;
    int j = 2 * (i - k) + k;
    out[j] = make_float2(a.x + re, a.y + im);
    out[j + span] = make_float2(a.x - re, a.y - im);
}
