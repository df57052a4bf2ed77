// RUN: rewrite
// A literal with no suffix is a `float`, never a `double`, and Metal's own suffixes become C++.

auto a = 1.5, b = 1e3, c = 2.0h, d = 3h, e = 0.5bf, f = 0x1p4, g = 0xe, h = 7;

// check: a = 1.5f, b = 1e3f, c = 2.0f16, d = 3.f16, e = ((__bf16)0.5), f = 0x1p4f, g = 0xe, h = 7;
