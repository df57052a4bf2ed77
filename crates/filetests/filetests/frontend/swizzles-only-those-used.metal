// RUN: rewrite
// A vector gets only the swizzles that are used and that fit it. One that repeats has no setter.

struct two { __am_swizzles(2) };
#pragma end_of_library
void f(two v) { v.yx = v.xx; v.xz; }

// check: property(get = __get_xx)) vec<T, 2> xx;
// not: __get_xy
// not: __get_xz
// check: property(get = __get_yx, put = __put_yx)) vec<T, 2> yx;
