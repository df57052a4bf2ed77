// RUN: after read interpret group=1
// A string literal initialises a pointer to `constant` memory.

kernel void k(device int* out) {
    constant char* text = "AB";
    out[0] = text[1];
}

// check: out = 66
