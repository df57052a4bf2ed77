// RUN: after plan-vectorization lanes=8 unguarded bytes=n:4
// A private array whose address passes through a loop's variable must keep its ordinary layout.

kernel void test(device const uint* index, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    float a[64], b[64];
    thread float* front = a;
    thread float* back = b;
    for (uint k = 0; k < n; ++k) {
        front[k] = back[index[k]] + 1;
        thread float* other = front;
        front = back;
        back = other;
    }
    y[i] = front[n];
}

// check: local0: not interleaved
// nextln: local1: not interleaved
