// RUN: refuse
// A pragma cannot switch off a warning after which clang would give the code another meaning.

#pragma clang diagnostic ignored "-Wvla-cxx-extension"
kernel void k(constant int& n) { int own[n]; }

// check: <source>:5:42: error: variable length arrays
