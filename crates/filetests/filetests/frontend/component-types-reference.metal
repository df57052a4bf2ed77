// RUN: after read interpret=2 group=1
// `decltype(v.x)` is a reference for a vector, as on a Mac, but not for a struct.

struct S { int x; };
kernel void k(device int* out) {
    int2 v; S s;
    out[0] = __is_reference(decltype(v.x)) ? 10 : 20;
    out[1] = __is_reference(decltype(s.x)) ? 10 : 20;
}

// check: out = 10 20
