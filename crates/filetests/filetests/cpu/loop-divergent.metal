// RUN: after plan-vectorization lanes=8 unguarded
// Lanes leave a divergent loop one by one, and reconverge after it.

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]])
{
    float value = x[i];
    while (value < 100)
        value *= value;
    y[i] = value;
}

// regex: END=\n
// check: : loop, masked
// check: branch: divergent
// check: reconverges
// check: store float to y: contiguous$END
