// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// An index i ^ d is one contiguous move and a permutation.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint t [[thread_position_in_threadgroup]])
{
    y[t ^ 3] = x[t ^ n];
}

// check: load float from x: butterfly
// check: store float to y: butterfly
// check: load <8 x float>
// check: store <8 x float>
