// Mathematical functions on arrays of INPUT, carried out in WORKING.

#include <metal_stdlib>

#define FUNCTION(name)                                                  \
    kernel void name##_array(const device INPUT* a, device OUTPUT* out, \
                             uint i [[thread_position_in_grid]]) {      \
        out[i] = OUTPUT(metal::precise::name(WORKING(a[i])));           \
    }

FUNCTION(sqrt)
FUNCTION(sin)
FUNCTION(cos)
FUNCTION(tan)
