// A type that metal-cpp mentions. No surface can be made.
#pragma once

#include <CoreFoundation/CoreFoundation.h>

typedef struct __IOSurface *IOSurfaceRef;
