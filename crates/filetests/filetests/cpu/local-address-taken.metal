// RUN: after plan-vectorization lanes=8 unguarded
// A private array whose address is stored must keep its ordinary layout.

kernel void test(device const uint* index, device float* y, uint i [[thread_position_in_grid]])
{
    float a[16];
    thread float* places[16];
    places[index[0]] = &a[index[1]];
    *places[index[2]] = y[0];
    y[i] = a[index[3]];
}

// check: not interleaved
// check: store float to (pointer)
