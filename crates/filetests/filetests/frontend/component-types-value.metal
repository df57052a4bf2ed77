// RUN: after read interpret group=1
// Where a reference would alias the component, which a Mac refuses, the value's type is taken instead.

kernel void k(device int* out) {
    int2 v = 5;
    decltype(v.x) copy = v.x;
    copy += 1;
    out[0] = 10 * v.x + copy;
}

// check: out = 56
