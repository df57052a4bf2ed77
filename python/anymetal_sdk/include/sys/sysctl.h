// Facts about the machine, under macOS's names.
#pragma once

#include <anymetal_sdk/definitions.h>

AM_SDK_EXTERN int sysctlbyname(const char *name, void *value, size_t *length, void *newValue, size_t newLength);
