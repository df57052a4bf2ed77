// RUN: refuse
// A reference member has no debug information to say whether it is `const`, so it cannot take a component.

struct Holder { const thread int& value; };
kernel void k(device int* out) {
    int2 v = 1;
    Holder holder = {v.x};
    *out = holder.value;
}

// check: <source>:7:5: error: a reference to a vector's component cannot be kept in an object
