// RUN: refuse
// Source cannot call the compiler's own operations, which would bypass the bounds guards.

kernel void k() {
    __am_fault(0, 0, 0);
}

// check: <source>:5:5: error: the name '__am_fault' is reserved for the compiler
