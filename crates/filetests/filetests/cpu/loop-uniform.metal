// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// A loop with a uniform exit needs no mask, and polls for cancellation on its back edge.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    float value = x[i];
    for (uint k = n; k > 1; k = k % 2 ? 3 * k + 1 : k / 2)
        value *= value;
    y[i] = value;
}

// regex: END=\n
// check: : loop$END
// not: divergent
// not: masked
// check: fmul
// check: load volatile i8
