// RUN: after read interpret group=1
// A string literal is in `constant` memory, so it does not fall through to the overload for `bool`.

int first(constant char* text) { return text[0]; }
int first(bool) { return -1; }
kernel void k(device int* out) { out[0] = first("A"); }

// check: out = 65
