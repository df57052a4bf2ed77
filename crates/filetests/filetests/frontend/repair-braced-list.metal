// RUN: after read interpret group=1
// Among overloads for several lengths, a braced list chooses the vector of its own.

int length_of(int2) { return 2; }
int length_of(int3) { return 3; }
kernel void k(device int* out) { out[0] = length_of({7, 8, 9}); }

// check: out = 3
