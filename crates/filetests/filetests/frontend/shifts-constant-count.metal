// RUN: after read interpret=3 group=1
// An oversized count wraps at the width, even where clang folds the shift.

kernel void k(device uint* out) {
    constexpr uint folded = 3u << 33;
    out[0] = folded;
    out[1] = 64u >> 34;
    out[2] <<= 35;
}

// check: out = 6 16 16
