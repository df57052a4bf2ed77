// RUN: after read interpret group=1
// In a `device` method, a name means the member only outside the scope of a local that hides it.

struct S {
    int n;
    void add() device { int sum = 0; { int n = 7; sum = n; } n += sum + 1; }
};
kernel void k(device S* out) { out->add(); }

// check: out = 8
