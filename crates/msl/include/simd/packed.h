// A part of <simd/simd.h>, which is too small to split.
#pragma once

#include <simd/simd.h>
