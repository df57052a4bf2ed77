// RUN: rewrite
// Only what the user's code reaches by name is left of the library, and it has no debug information.

int helper() { return 1; }
int unused() { return 2; }
int used() { return helper(); }
int __am_load() { return 3; }
#pragma end_of_library
kernel void k() { used(); }

// check: #pragma clang attribute push(__attribute__((nodebug))
// check: int helper()
// not: unused
// check: int used()
// check: int __am_load()
// check: #pragma clang attribute pop
// check: void k()
