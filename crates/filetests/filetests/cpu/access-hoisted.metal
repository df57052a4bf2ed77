// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// An argument passed as bytes is loaded once, before the loop over threadgroups.

kernel void test(device int* out, constant uint& n, uint i [[thread_position_in_grid]])
{
    out[i] = n;
}

// check: load i32 from n: hoisted
// check: define internal void @run
// check: load i32, ptr $V, align 1
// check: %group_X =
// not: load i32, ptr $V, align 1
