// The clock that a command buffer's times are on. There are no layers.
#pragma once

#include <CoreGraphics/CoreGraphics.h>
#include <Foundation/Foundation.h>

AM_SDK_EXTERN CFTimeInterval CACurrentMediaTime(void);
