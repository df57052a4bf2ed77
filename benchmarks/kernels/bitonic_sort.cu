// Each group sorts its own keys with a bitonic network.

constexpr int GROUP = 256;

extern "C" __global__ void bitonic_sort(const float* __restrict__ values, float* __restrict__ out)
{
    __shared__ float keys[GROUP];
    int lid = threadIdx.x, i = blockIdx.x * GROUP + lid;
    keys[lid] = values[i];
    __syncthreads();
    for (int size = 2; size <= GROUP; size *= 2) {
        for (int distance = size / 2; distance > 0; distance /= 2) {
            int partner = lid ^ distance;
            if (partner > lid) {
                float a = keys[lid], b = keys[partner];
                if ((a > b) == ((lid & size) == 0)) {
                    keys[lid] = b;
                    keys[partner] = a;
                }
            }
            __syncthreads();
        }
    }
    out[i] = keys[lid];
}
