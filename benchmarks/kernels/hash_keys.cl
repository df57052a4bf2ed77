// Appleby's 32-bit MurmurHash3 of 64-byte keys, one thread to a key.

#define WORDS 16

kernel void hash_keys(global const uint* keys, global uint* out, uint seed)
{
    size_t i = get_global_id(0);
    uint hash = seed;
    for (int k = 0; k < WORDS; ++k) {
        hash ^= rotate(keys[i * WORDS + k] * 0xcc9e2d51u, 15u) * 0x1b873593u;
        hash = rotate(hash, 13u) * 5u + 0xe6546b64u;
    }
    hash ^= 4u * WORDS;
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    out[i] = hash ^ hash >> 16;
}
