// RUN: after read interpret=2 group=1
// A `const` reference to a component is bound to a copy, as a variable and as a parameter.

int after_clearing(thread int2& v, const thread int& old) { v = 0; return old; }
kernel void k(device int* out) {
    int2 v = int2(5, 6);
    const thread int& x = v.x;
    out[1] = after_clearing(v, v.y);
    out[0] = x;
}

// check: out = 5 6
