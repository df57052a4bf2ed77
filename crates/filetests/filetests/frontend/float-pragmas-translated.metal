// RUN: rewrite
// Metal's pragma becomes clang's, and makes the library strict too, since it holds vector arithmetic.

int library;
#pragma end_of_library
#pragma METAL fp math_mode(safe) contract(off)
int user = library;

// check: #pragma float_control(precise, on, push)
// check: int library;
// check: #pragma float_control(pop)
// check: _Pragma("float_control(precise, on)") _Pragma("clang fp contract(off)")
