// RUN: after plan-vectorization lanes=8 unguarded
// Past eight elements between lanes, shuffling is no faster than gathering.

kernel void test(device const float* x, device const half* h, device float* y,
                 uint i [[thread_position_in_grid]])
{
    y[i] = x[8 * i] + h[9 * i];
}

// check: load float from x: strided by 8
// check: load i16 from h: gather
