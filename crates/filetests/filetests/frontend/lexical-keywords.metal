// RUN: after read interpret group=1
// Keywords of C++20 are ordinary names in Metal, and `coherent` changes nothing.

kernel void k(coherent(device) device int* out) {
    int concept = 2, requires = 3, std = 4, coherent = 5;
    out[0] = concept * requires * std * coherent;
}

// check: out = 120
