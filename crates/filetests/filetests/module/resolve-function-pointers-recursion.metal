// RUN: refuse
// An indirect call that could reach its own function is refused, since no depth is known for it.

int f(int n); constant auto next = &f;
int f(int n) { auto call = next;
return n ? call(n - 1) + 1 : 0; }
kernel void k(device int* x) { *x = f(*x); }

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:6:1: error: a call through a pointer that may lead to recursion is not supported
// nextln: 6 | return n ? call(n - 1) + 1 : 0; }
// not: $INTERNAL
