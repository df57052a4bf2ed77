// RUN: after plan-vectorization,vectorize lanes=8 unguarded bytes=n:4
// A uniform address makes a scalar access. Of lanes that store different values, the lowest active
// one wins.

kernel void test(device const float* x, device float* y, constant uint& n,
                 uint i [[thread_position_in_grid]])
{
    y[n] = x[n] + i;
}

// check: load float from x: uniform
// check: store float to y: uniform
// check: load float, ptr
// check: llvm.cttz
// check: $(lowest=$V) = extractelement <8 x float>
// nextln: store float $lowest
