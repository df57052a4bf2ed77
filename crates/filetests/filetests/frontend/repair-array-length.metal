// RUN: after read interpret group=1
// A component of a `constant` vector may be an array's length.

constant uint2 shape = uint2(3, 5);
kernel void k(device int* out) {
    char own[shape.y];
    out[0] = sizeof own;
}

// check: out = 5
