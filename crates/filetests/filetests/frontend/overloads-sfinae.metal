// RUN: after read interpret group=1
// A call of a `thread` function with device memory is invalid inside `decltype` too.

void touch(thread int*);
template <class P> auto accepts(P p, int) -> decltype(touch(p), 0) { return 10; }
template <class P> int accepts(P, long) { return 20; }
kernel void k(device int* out) { out[0] = accepts(out, 0); }

// check: out = 20
