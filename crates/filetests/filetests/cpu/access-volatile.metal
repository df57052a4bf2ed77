// RUN: after plan-vectorization,vectorize lanes=8 unguarded
// Volatile accesses are never merged into a vector.

kernel void test(uint i [[thread_position_in_grid]], device volatile float* s)
{
    s[i] = s[i] + 1;
}

// check: load float from s: per lane, volatile
// check: store float to s: per lane, volatile
// not: load volatile <
// check: load volatile float
// not: store volatile <
// check: store volatile float
