// Conversion from INPUT to OUTPUT by way of WORKING, and filling.

kernel void convert(const device INPUT* a, device OUTPUT* out, uint i [[thread_position_in_grid]]) {
    out[i] = OUTPUT(WORKING(a[i]));
}

kernel void fill(constant OUTPUT& number, device OUTPUT* out, uint i [[thread_position_in_grid]]) {
    out[i] = number;
}
