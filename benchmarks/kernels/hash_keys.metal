// Appleby's 32-bit MurmurHash3 of 64-byte keys, one thread to a key.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint WORDS = 16;

kernel void hash_keys(device const uint* keys [[buffer(0)]],
                      device uint* out [[buffer(1)]],
                      constant uint& seed [[buffer(2)]],
                      uint i [[thread_position_in_grid]])
{
    uint hash = seed;
    for (uint k = 0; k < WORDS; ++k) {
        hash ^= rotate(keys[i * WORDS + k] * 0xcc9e2d51u, 15u) * 0x1b873593u;
        hash = rotate(hash, 13u) * 5u + 0xe6546b64u;
    }
    hash ^= 4u * WORDS;
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    out[i] = hash ^ hash >> 16;
}
