// Enough for a program to find out that a device has no counters.
#pragma once

#include <Metal/MTLTypes.h>

typedef NS_ENUM(NSUInteger, MTLCounterSamplingPoint) {
    MTLCounterSamplingPointAtStageBoundary, MTLCounterSamplingPointAtDrawBoundary, MTLCounterSamplingPointAtDispatchBoundary,
    MTLCounterSamplingPointAtTileDispatchBoundary, MTLCounterSamplingPointAtBlitBoundary,
};

FOUNDATION_EXPORT NSString *const MTLCommonCounterSetTimestamp;

@protocol MTLCounterSet <NSObject>
@end
