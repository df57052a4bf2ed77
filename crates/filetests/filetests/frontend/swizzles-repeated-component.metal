// RUN: refuse
// A swizzle that repeats a component cannot be assigned.

kernel void k(device int2* out) {
    out->xx = int2(1, 2);
}

// check: <source>:5:10: error: no setter defined for property 'xx'
