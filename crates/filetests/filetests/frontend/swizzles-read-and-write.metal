// RUN: after read interpret=4 group=1
// A swizzle can be read and assigned, and an assignment reads all its sources first.

kernel void k(device int4* out) {
    int4 v = *out;
    v.xy = v.yx;
    v.a = v.zzz.g + 7;
    *out = v;
}

// check: out = 1 0 2 9
