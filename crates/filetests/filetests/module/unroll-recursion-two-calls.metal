// RUN: refuse
// Two recursive calls would double the code at each level. The error is at the one that is no tail call.

void f(device int* p, int n) { if (n > 0) {
f(p, n - 1);
f(p, n - 2);
} }
kernel void k(device int* x) { f(x, *x); }

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:5:1: error: recursion from more than one place in a function is not supported
// nextln: 5 | f(p, n - 1);
// not: $INTERNAL
// check: <source>:8:1: note: called from here
// not: $INTERNAL
