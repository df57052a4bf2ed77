// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// Lanes that share the rows of a tile move one short vector for each row, behind a test.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint t [[thread_position_in_threadgroup]])
{
    y[t / 4 * n + t % 4] = x[t / 4 * n + t % 4];
}

// check: load float from x: coalesced into 2 segments
// check: store float to y: coalesced into 2 segments
// check: llvm.expect
// check: load <4 x i32>
// check: load <4 x i32>
// check: llvm.masked.gather
// check: store <4 x i32>
// check: store <4 x i32>
