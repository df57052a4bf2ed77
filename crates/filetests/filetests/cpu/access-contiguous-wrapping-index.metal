// RUN: after plan-vectorization,compile-native group=16x16 alignment=1 target=x86-64-v4 bytes=n:4
// A 32-bit index that may wrap is still contiguous in a buffer under 2 GiB, and a row's index is
// uniform.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint2 p [[thread_position_in_grid]])
{
    y[p.y * n + p.x] = x[p.y * n + p.x + 1] * x[p.y];
}

// check: load float from x: contiguous (32-bit index)
// check: load float from x: uniform
// check: store float to y: contiguous (32-bit index)
// not: $(=gather|scatter)
// check: $(=zmm)
// not: $(=gather|scatter)
