// RUN: refuse
// Mutual recursion is refused at the call that closes the cycle, with the calls that lead there.

void f(device int*, int);
void g(device int* p, int n) {
f(p, n - 1); }
void f(device int* p, int n) { if (n > 0) g(p, n); }
kernel void k(device int* x) { f(x, *x); }

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:6:1: error: recursion through another function is not supported
// nextln: 6 | f(p, n - 1); }
// not: $INTERNAL
// check: <source>:7:1: note: called from here
// check: <source>:8:1: note: called from here
// not: $INTERNAL
