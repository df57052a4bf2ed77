// RUN: refuse
// Clang would pass device memory to the `thread` overload, where Metal converts it for the other one.

int f(const thread int&) { return 1; }
int f(float) { return 2; }
kernel void k(device int* out) {
    *out = f(*out);
}

// check: <source>:7:12: error: argument 1 of 'f' is in device memory, but the nearest overload is for thread memory
