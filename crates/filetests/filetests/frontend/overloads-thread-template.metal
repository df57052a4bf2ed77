// RUN: after read interpret=2 group=1
// The `T` of `thread T*` does not absorb another address space, and `const device` beats `thread`.

template <class T> int space(thread T*) { return 10; }
template <class T> int space(const device T*) { return 20; }
kernel void k(device int* out) {
    int own = 0;
    out[0] = space(&own);
    out[1] = space(out);
}

// check: out = 10 20
