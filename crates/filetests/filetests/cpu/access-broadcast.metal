// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// The quotient of the thread's index is nearly always the same across a vector, so it is tested
// and then loaded once.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    y[i] = x[i / n];
}

// check: load float from x: broadcast (speculated)
// check: llvm.expect
// check: load float, ptr
// check: llvm.masked.gather
