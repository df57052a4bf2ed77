// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// A strided load must stop at its last element, and a strided store must leave the gaps alone.

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]])
{
    y[2 * i] = x[2 * i];
}

// check: load float from x: strided by 2
// check: store float to y: strided by 2
// regex: T=i1 (true|1)
// regex: F=i1 (false|0)
// check: load <8 x i32>
// check: i64 28
// nextln: load <8 x i32>
// check: llvm.masked.store
// sameln: <$T, $F, $T, $F, $T, $F, $T, $F>
