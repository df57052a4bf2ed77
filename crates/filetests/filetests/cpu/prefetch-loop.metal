// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// A loop that steps from row to row prefetches for its later iterations.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    float sum = 0;
    for (uint k = 0; k < n; ++k)
        sum += x[k * n + i];
    y[i] = sum;
}

// check: prefetch x for later iterations
// check: call void @llvm.prefetch
// check: load <8 x float>
// check: fadd
