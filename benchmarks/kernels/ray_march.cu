// The depth of a plane covered with balls, by sphere tracing.

static __device__ float distance_to_scene(float x, float y, float z)
{
    float u = x - 2.0f * floorf(0.5f * x) - 1.0f, w = z - 2.0f * floorf(0.5f * z) - 1.0f;
    float ball = sqrtf(u * u + (y - 0.5f) * (y - 0.5f) + w * w) - 0.5f;
    return fminf(ball, y);
}

extern "C" __global__ void ray_march(float* __restrict__ out, int size, int limit)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    float dx = (column + 0.5f) / size - 0.5f, dy = 0.2f - (row + 0.5f) / size;
    float dz = rsqrtf(dx * dx + dy * dy + 1.0f);
    dx *= dz;
    dy *= dz;
    float depth = 0.0f;
    for (int n = 0; n < limit && depth < 40.0f; ++n) {
        float gap = distance_to_scene(0.3f + depth * dx, 2.0f + depth * dy, depth * dz);
        if (gap < 0.001f) break;
        depth += gap;
    }
    out[row * size + column] = depth;
}
