// RUN: refuse
// A `constant` local would keep the first call's value, so its initialiser cannot read a parameter.

int twice(int n) {
    constant int result = 2 * n;
    return result;
}
kernel void k(device int* out) { *out = twice(*out); }

// check: <source>:5:18: error: the 'constant' or 'static' local 'result' needs an initialiser that is the same in every call
