// RUN: after read interpret=2 group=1
// A partial specialisation for `thread T*` does not match a pointer to device memory.

template <class T> struct kind { enum { value = 10 }; };
template <class T> struct kind<thread T*> { enum { value = 20 }; };
kernel void k(device int* out) {
    out[0] = kind<device int*>::value;
    out[1] = kind<thread int*>::value;
}

// check: out = 10 20
