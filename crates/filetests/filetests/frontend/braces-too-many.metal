// RUN: refuse
// A vector takes no more values than it has components.

kernel void k() {
float2 v = {1, 2, 3}; }

// regex: INTERNAL=__|address_space|<library>|<stdin>|_Float16
// check: <source>:5:12: error: 3 values in braces are too many for 'float2'
// nextln: 5 | float2 v = {1, 2, 3}; }
// not: $INTERNAL
