// RUN: after read
// Under the pragma for safe math, no addition has fast-math flags, even that of vectors in the library.

#pragma METAL fp math_mode(safe)
kernel void k(device float2* v) { v[0] = v[1] + v[2]; }

// not: reassoc
// check: fadd
// not: reassoc
