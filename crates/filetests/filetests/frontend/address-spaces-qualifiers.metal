// RUN: rewrite
// Each address space gets its number. In a cast it follows the type, so that clang sees no declaration.

void f(thread int* a, threadgroup int* b, constant int* c) { uint(*(device uint*)a); }

// check: f( int* a, __attribute__((address_space(3))) int* b, const __attribute__((address_space(4))) int* c)
// check: uint(*( uint __attribute__((address_space(1))) *)a)
