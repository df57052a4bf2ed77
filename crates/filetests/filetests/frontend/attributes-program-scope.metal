// RUN: after read interpret
// A built-in at program scope is set for each thread, and a function constant that is not set says so.

uint lane [[thread_position_in_grid]];
constant int scale [[function_constant(0)]];
int value() { return lane * (is_function_constant_defined(scale) ? scale : 10); }
kernel void k(device int* out) { out[lane] = value(); }

// check: out = 0 10 20 30
