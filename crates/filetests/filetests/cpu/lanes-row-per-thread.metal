// RUN: after choose-lanes,compile-native group=16x16 alignment=1 target=x86-64-v4 bytes=n:4
// A thread that walks along its own row runs alone, and LLVM vectorises its loop.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint2 p [[thread_position_in_grid]])
{
    float sum = 0;
    for (uint k = 0; k < n; ++k)
        sum += x[p.x * n + k];
    y[p.x] = sum;
}

// check: lanes: width 1, parts 1, chunks 256
// not: $(=gather)
// check: vaddps
// not: $(=gather)
