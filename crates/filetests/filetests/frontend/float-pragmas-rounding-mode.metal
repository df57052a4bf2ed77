// RUN: refuse
// A rounding mode would apply to scalars but not to vectors, so it is refused.

#pragma STDC FENV_ROUND FE_UPWARD
kernel void k() {}

// check: <source>:4:1: error: 'FENV_ROUND' is not supported in a floating-point pragma
