// RUN: after read interpret=3 group=1
// The object's address space chooses the method, also for one that is defined outside its class.

struct S {
    int n;
    int get() thread { return 10 + n; }
    int get() device;
};
int S::get() device { return 20 + n; }
kernel void k(device S* out) {
    S own = {5};
    out[0].n = own.get();
    out[1].n = out[2].get();
}

// check: out = 15 22 2
