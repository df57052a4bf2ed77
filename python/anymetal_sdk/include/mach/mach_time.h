// The monotonic clock, whose ticks are nanoseconds here.
#pragma once

#include <anymetal_sdk/definitions.h>

typedef int kern_return_t;
#define KERN_SUCCESS 0

typedef struct mach_timebase_info {
    uint32_t numer, denom;
} mach_timebase_info_data_t, *mach_timebase_info_t;

AM_SDK_EXTERN uint64_t mach_absolute_time(void);
AM_SDK_EXTERN kern_return_t mach_timebase_info(mach_timebase_info_t info);
