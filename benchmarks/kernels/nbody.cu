// All-pairs gravity: float3 arithmetic and rsqrt in a uniform loop. Mass is in w.

extern "C" __global__ void nbody(const float4* __restrict__ bodies,
                                 float4* __restrict__ out,
                                 unsigned count,
                                 float softening)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 position = bodies[i];
    float3 acceleration = make_float3(0.0f, 0.0f, 0.0f);
    for (unsigned j = 0; j < count; ++j) {
        float4 other = bodies[j];
        float3 d = make_float3(other.x - position.x, other.y - position.y, other.z - position.z);
        float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + softening);
        float pull = other.w * inverse * inverse * inverse;
        acceleration.x += d.x * pull;
        acceleration.y += d.y * pull;
        acceleration.z += d.z * pull;
    }
    out[i] = make_float4(acceleration.x, acceleration.y, acceleration.z, 0.0f);
}
