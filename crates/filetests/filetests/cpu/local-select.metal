// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// A short private array is indexed by selecting among its rows, with no gather.

kernel void test(device const float* x, device const uint* index, device float* y,
                 uint i [[thread_position_in_grid]])
{
    float a[12];
    #pragma unroll
    for (uint k = 0; k < 12; ++k)
        a[k] = x[k * 64 + i];
    y[i] = a[index[i]];
}

// check: load float from l0: interleaved (select among rows)
// not: llvm.masked.gather
// check: icmp eq <8 x i32> $V, splat (i32 44)
// not: llvm.masked.gather
