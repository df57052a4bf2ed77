// RUN: rewrite
// A shift gets a marker unless its count is a small literal. The end of two templates is no shift.

template <class T> struct box;
box<box<int>> nested;
int a = x << n, b = x >> 3, c = x >> 32;
void f() { p->x <<= n; }

// check: box<box<int>> nested;
// check: a = x << __am_shifts::mark::here << n, b = x >> 3, c = x >> __am_shifts::mark::here >> 32;
// check: p->x <<= __am_shift_count<decltype(p->x )>() = n;
