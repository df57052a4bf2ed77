// What the other headers use to declare things alike in C, C++ and Objective-C.
#pragma once

#include <Availability.h>
#include <TargetConditionals.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define AM_SDK_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define AM_SDK_EXTERN extern __attribute__((visibility("default")))
#endif

// Sets of options stay integers in C++, where the union of two enumerators is no enumerator.
#define AM_SDK_ENUM(type, name) enum name : type name; enum name : type
#ifdef __cplusplus
#define AM_SDK_OPTIONS(type, name) type name; enum : type
#else
#define AM_SDK_OPTIONS(type, name) AM_SDK_ENUM(type, name)
#endif

#ifdef __OBJC__
#define AM_SDK_RETURNS_RETAINED __attribute__((ns_returns_retained))
#else
#define AM_SDK_RETURNS_RETAINED
#endif
