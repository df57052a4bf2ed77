// European option prices: exp, log, sqrt and division. Calls first in out, then puts.

// Abramowitz and Stegun, formula 26.2.17.
static __device__ float normal_cdf(float d)
{
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f
               + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0.0f ? 1.0f - tail : tail;
}

extern "C" __global__ void black_scholes(const float* __restrict__ spot,
                                         const float* __restrict__ strike,
                                         const float* __restrict__ years,
                                         float* __restrict__ out,
                                         float rate,
                                         float sigma,
                                         unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float s = spot[i];
    float k = strike[i];
    float t = years[i];
    float spread = sigma * sqrtf(t);
    float d1 = (logf(s / k) + (rate + 0.5f * sigma * sigma) * t) / spread;
    float n1 = normal_cdf(d1);
    float n2 = normal_cdf(d1 - spread);
    float discounted = k * expf(-rate * t);
    out[i] = s * n1 - discounted * n2;
    out[count + i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
