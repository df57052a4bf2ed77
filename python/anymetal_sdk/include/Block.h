// Copying blocks to the heap.
#pragma once

#include <anymetal_sdk/definitions.h>

AM_SDK_EXTERN void *_Block_copy(const void *block);
AM_SDK_EXTERN void _Block_release(const void *block);

#define Block_copy(...) ((__typeof__(__VA_ARGS__))_Block_copy((const void *)(__VA_ARGS__)))
#define Block_release(...) _Block_release((const void *)(__VA_ARGS__))
