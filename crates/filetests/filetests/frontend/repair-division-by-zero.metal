// RUN: after read interpret=2 group=1
// A constant division by zero has the IR's result, and is not folded to poison.

kernel void k(device int* out) {
    out[0] = 7 / 0;
    out[1] = 7 % 0;
}

// check: out = 7 0
