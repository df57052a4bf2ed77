// RUN: after plan-vectorization,vectorize lanes=8 unguarded target=x86-64-v4
// A divergent branch masks its accesses, and is skipped when no lane takes it.

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]])
{
    if (x[i] > 0)
        y[i] = y[i] + 1;
}

// check: branch: divergent
// check: load float from y: contiguous, masked
// check: store float to y: contiguous, masked
// check: $(bits=$V) = bitcast <8 x i1> $V to i8
// nextln: $(any=$V) = icmp ne i8 $bits, 0
// nextln: br i1 $any
// check: llvm.masked.load
// check: llvm.masked.store
