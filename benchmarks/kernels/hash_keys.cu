// Appleby's 32-bit MurmurHash3 of 64-byte keys, one thread to a key.

constexpr int WORDS = 16;

static __device__ unsigned rotate(unsigned x, unsigned count)
{
    return __funnelshift_l(x, x, count);
}

extern "C" __global__ void hash_keys(const unsigned* __restrict__ keys,
                                     unsigned* __restrict__ out,
                                     unsigned seed)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned hash = seed;
    for (int k = 0; k < WORDS; ++k) {
        hash ^= rotate(keys[i * WORDS + k] * 0xcc9e2d51u, 15u) * 0x1b873593u;
        hash = rotate(hash, 13u) * 5u + 0xe6546b64u;
    }
    hash ^= 4u * WORDS;
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    out[i] = hash ^ hash >> 16;
}
