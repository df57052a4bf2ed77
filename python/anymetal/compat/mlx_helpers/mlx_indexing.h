// MLX's ways to find an element in a strided array. The x of a position counts along the last axis.

// Where the element with this row-major number lies.
template <typename Index = int64_t, typename Number>
Index elem_to_loc(Number number, constant const int* shape, constant const int64_t* strides, int ndim) {
    Index rest = number, place = 0;
    while (ndim-- > 0) {
        place += rest % shape[ndim] * Index(strides[ndim]);
        rest /= shape[ndim];
    }
    return place;
}

template <typename Index = int64_t> Index elem_to_loc_1(uint at, constant const int64_t& stride) {
    return at * Index(stride);
}

template <typename Index = int64_t> Index elem_to_loc_2(uint2 at, constant const int64_t* strides) {
    return elem_to_loc_1<Index>(at.y, strides[0]) + elem_to_loc_1<Index>(at.x, strides[1]);
}

template <typename Index = int64_t> Index elem_to_loc_3(uint3 at, constant const int64_t* strides) {
    return elem_to_loc_1<Index>(at.z, strides[0]) + elem_to_loc_2<Index>(at.xy, strides + 1);
}

// Here z numbers all the axes before the last two.
template <typename Index = int64_t>
Index elem_to_loc(uint3 at, constant const int* shape, constant const int64_t* strides, int ndim) {
    return elem_to_loc<Index>(at.z, shape, strides, ndim - 2) + elem_to_loc_2<Index>(at.xy, strides + ndim - 2);
}

template <typename Index = int64_t>
vec<Index, 2> elem_to_loc_2_nd(uint3 at, constant const int* shape, constant const int64_t* a,
                               constant const int64_t* b, int ndim) {
    return vec<Index, 2>(elem_to_loc<Index>(at, shape, a, ndim), elem_to_loc<Index>(at, shape, b, ndim));
}

template <typename Index = int64_t>
vec<Index, 3> elem_to_loc_3_nd(uint3 at, constant const int* shape, constant const int64_t* a,
                               constant const int64_t* b, constant const int64_t* c, int ndim) {
    return vec<Index, 3>(elem_to_loc_2_nd<Index>(at, shape, a, b, ndim), elem_to_loc<Index>(at, shape, c, ndim));
}
