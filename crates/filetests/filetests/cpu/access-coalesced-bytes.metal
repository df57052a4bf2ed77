// RUN: after plan-vectorization group=32
// Bytes that lie close together are one load and a shuffle each, even where they make up no word.

kernel void test(device const uchar* x, device float* y, uint t [[thread_index_in_threadgroup]])
{
    device const uchar* scales = x + t / 4;
    y[t] = scales[0] * scales[2] + scales[4];
}

// check: load 3 x i8 from x: coalesced into 1 segments, proved
