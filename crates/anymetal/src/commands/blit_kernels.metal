// The blits that a back end's own copy and fill cannot do.

kernel void copy(const device uchar* from, device uchar* to, uint i [[thread_position_in_grid]]) {
    to[i] = from[i];
}

kernel void fill(constant uchar& value, device uchar* to, uint i [[thread_position_in_grid]]) {
    to[i] = value;
}

// `strides` has the source's bytes per row and per image, and then the destination's.
kernel void copy_strided(const device uchar* from, device uchar* to, constant ulong* strides,
                         uint3 at [[thread_position_in_grid]]) {
    ulong source = at.x + at.y * strides[0] + at.z * strides[1];
    to[at.x + at.y * strides[2] + at.z * strides[3]] = from[source];
}
