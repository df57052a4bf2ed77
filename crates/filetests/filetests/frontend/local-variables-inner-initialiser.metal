// RUN: refuse
// An inner block may be divergent, so a threadgroup array there cannot be initialised behind a barrier.

kernel void k() { { threadgroup int tile[2] = {}; } }

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:4:37: error: this initialiser of a threadgroup variable is not supported
// nextln: 4 | kernel void k() { { threadgroup int tile[2] = {}; } }
// not: $INTERNAL
