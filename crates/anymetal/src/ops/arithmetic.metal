// Arithmetic on arrays of INPUT, carried out in WORKING.

#define OPERATION(name, symbol)                                                                \
    kernel void name##_arrays(const device INPUT* a, const device INPUT* b, device OUTPUT* out, \
                              uint i [[thread_position_in_grid]]) {                            \
        out[i] = OUTPUT(WORKING(a[i]) symbol WORKING(b[i]));                                   \
    }                                                                                          \
    kernel void name##_array_and_number(const device INPUT* a, constant INPUT& b,              \
                                        device OUTPUT* out,                                    \
                                        uint i [[thread_position_in_grid]]) {                  \
        out[i] = OUTPUT(WORKING(a[i]) symbol WORKING(b));                                      \
    }                                                                                          \
    kernel void name##_number_and_array(constant INPUT& a, const device INPUT* b,              \
                                        device OUTPUT* out,                                    \
                                        uint i [[thread_position_in_grid]]) {                  \
        out[i] = OUTPUT(WORKING(a) symbol WORKING(b[i]));                                      \
    }

OPERATION(add, +)
OPERATION(subtract, -)
OPERATION(multiply, *)
OPERATION(divide, /)

kernel void negate_array(const device INPUT* a, device OUTPUT* out,
                         uint i [[thread_position_in_grid]]) {
    out[i] = OUTPUT(-WORKING(a[i]));
}
