// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// LLVM cannot trace pointers that share no base, so the scratch memory must not be noalias.

kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]])
{
    y[i] = *((device float* device const*)x)[i];
}

// check: load float from (pointer): gather (absolute addresses)
// check: @run(ptr noalias %launch, i64 %first, i64 %end, ptr align 128 %threadgroup
// check: getelementptr i8, ptr %anywhere, <8 x i64>
