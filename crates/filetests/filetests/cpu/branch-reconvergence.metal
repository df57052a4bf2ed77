// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// Where lanes reconverge, each keeps the value from its own side, and the mask is gone.

kernel void test(device const float* x, device float* y, device int* out,
                 uint i [[thread_position_in_grid]])
{
    float value = 1;
    if (x[i] > 0)
        value = y[i];
    out[i] = value;
}

// regex: END=\n
// check: branch: divergent
// check: : reconverges
// nextln: store i32 to out: contiguous$END
// check: llvm.masked.load
// check: select <8 x i1>
