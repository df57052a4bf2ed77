// RUN: after read interpret group=1
// `half` converts to `bfloat`, though clang has no such cast.

kernel void k(device int* out) {
    half h = 3;
    out[0] = int(bfloat(h));
}

// check: out = 3
