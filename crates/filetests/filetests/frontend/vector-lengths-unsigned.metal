// RUN: after read interpret=2 group=1
// A vector's length is deduced as an unsigned parameter, which keeps its type in the body.

template <ushort N> int length_of(metal::vec<int, N>) { return N; }
template <ushort N> int size_of_length(metal::vec<int, N>) { return sizeof(N); }
kernel void k(device int* out) {
    out[0] = length_of(int3(0));
    out[1] = size_of_length(int3(0));
}

// check: out = 3 2
