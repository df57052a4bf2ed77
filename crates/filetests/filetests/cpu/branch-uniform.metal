// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// A uniform branch stays a branch, and needs no mask.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    if (n > 3)
        y[i] = x[i];
}

// check: branch: uniform
// not: masked
// check: define internal void @run
// not: <8 x i1>
