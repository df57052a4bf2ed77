// RUN: after plan-vectorization,vectorize lanes=8 bytes=n:4
// A uniform load that fails its guard reads zeros from elsewhere instead of branching.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    y[i] = x[n * uint(y[0])];
}

// check: load float from x: uniform, guarded
// check: $(pointer=$V) = select i1 $V, ptr $V, ptr @zeros
// nextln: load float, ptr $pointer
