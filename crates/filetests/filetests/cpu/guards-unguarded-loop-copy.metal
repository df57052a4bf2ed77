// RUN: after form-clusters group=16x16 alignment=1 target=x86-64-v4 bytes=n:4
// A counted loop gets one test before it and an unguarded copy. Only the guarded copy records
// faults.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint2 p [[thread_position_in_grid]])
{
    for (uint k = p.x; k < n; k += 16)
        y[p.y * n + k] = x[k];
}

// regex: COUNTED=call i1 @__am_unanimous|store float|call void @__am_fault
// not: $COUNTED
// check: call i1 @__am_unanimous
// not: $COUNTED
// check: store float
// not: $COUNTED
// check: call void @__am_fault
// not: $COUNTED
// check: store float
// not: $COUNTED
