// RUN: after read interpret
// `?:` may choose between values in two address spaces.

struct S { int n; };
constant S fallback = {9};
kernel void k(device S* out, uint i [[thread_position_in_grid]]) {
    S chosen = i % 2 ? out[i] : fallback;
    out[i].n = chosen.n;
}

// check: out = 9 1 9 3
