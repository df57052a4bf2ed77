// RUN: after plan-vectorization large bytes=n:4
// In a buffer of 2 GiB or more a wrap of the index matters, so the stride must be tested.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    y[i] = x[i + n];
}

// check: load float from x: contiguous (speculated)
