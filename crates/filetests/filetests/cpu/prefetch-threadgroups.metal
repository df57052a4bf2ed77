// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// Each threadgroup prefetches its rows for later threadgroups, but not what they all share.

kernel void test(device const float* x, device const half* h, device float* y,
                 uint i [[thread_position_in_grid]], uint t [[thread_position_in_threadgroup]])
{
    y[i] = x[i] + h[t];
}

// check: prefetch x for later threadgroups
// not: prefetch h
// check: call void @llvm.prefetch
