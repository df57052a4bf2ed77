// RUN: after read interpret=2 group=1
// A derived class does not reuse the tail padding of a base that holds a vector.

struct Base { float2 v; char c; };
struct Derived : Base { char d; };
kernel void k(device int* out) {
    Derived x;
    out[0] = &x.d - (thread char*)&x;
    out[1] = sizeof x;
}

// check: out = 16 24
