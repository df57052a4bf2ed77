// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// A private array is interleaved by lane, so a uniform index is one vector and a varying one is a
// gather or scatter.

kernel void test(device const float* x, device const uint* index, device float* y,
                 constant uint& n, uint i [[thread_position_in_grid]])
{
    float a[64];
    a[n] = x[i];
    a[index[i]] = 1;
    y[i] = a[n + 1] + a[i % 64];
}

// check: l0: interleaved every 4 bytes
// check: store float to l0: interleaved (one row)
// check: store float to l0: interleaved (scatter)
// check: load float from l0: interleaved (one row)
// check: load float from l0: interleaved (gather)
// check: getelementptr i8, ptr %frame,
