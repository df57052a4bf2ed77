// RUN: refuse
// One constructor serves every address space, so two that differ are refused.

struct S {
    int n;
    S() thread : n(1) {}
    S() device : n(2) {}
};
kernel void k() {}

// check: <source>:7:5: error: constructors or destructors that differ between address spaces are not supported
