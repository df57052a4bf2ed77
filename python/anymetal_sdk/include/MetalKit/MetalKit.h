// What Apple's header brings in with it. There are no views and no loaders.
#pragma once

#include <Metal/Metal.h>
#include <QuartzCore/QuartzCore.h>
#include <simd/simd.h>
