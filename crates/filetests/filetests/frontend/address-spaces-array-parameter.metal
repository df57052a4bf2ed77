// RUN: after read interpret=4 group=1
// An array parameter in an address space decays to a pointer, in a function and in a lambda.

int last(device int rows[2][2]) { return rows[1][1]; }
kernel void k(device int out[4]) {
    auto third = [](device int row[4]) { return row[2]; };
    out[0] = 10 * last((device int (*)[2])out) + third(out);
}

// check: out = 32 1 2 3
