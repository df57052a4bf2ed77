// RUN: refuse
// A function constant cannot be a buffer's index, and the error is at the user's text, not the annotation.

constant int i [[function_constant(0)]];
kernel void k(device int* x [[buffer(i)]]) {}

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:5:38: error: this attribute needs a constant expression; a function constant is not supported here
// nextln: 5 | kernel void k(device int* x [[buffer(i)]]) {}
// not: $INTERNAL
