// Ownership and time, which is all that Metal programs take from Core Foundation.
#pragma once

#include <assert.h>
#include <ctype.h>
#include <dispatch/dispatch.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <mach/mach.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char Boolean;
typedef uint8_t UInt8;
typedef uint16_t UInt16;
typedef uint32_t UInt32;
typedef uint64_t UInt64;
typedef int8_t SInt8;
typedef int16_t SInt16;
typedef int32_t SInt32;
typedef int64_t SInt64;
typedef UInt8 Byte;
typedef SInt32 OSStatus;
typedef float Float32;
typedef double Float64;
typedef long CFIndex;
typedef double CFTimeInterval;
typedef CFTimeInterval CFAbsoluteTime;
typedef const __attribute__((objc_bridge(id))) void *CFTypeRef;
typedef const struct __attribute__((objc_bridge(NSString))) __CFString *CFStringRef;

#define CFSTR(literal) ((CFStringRef)__builtin___CFStringMakeConstantString("" literal ""))

AM_SDK_EXTERN CFTypeRef CFRetain(CFTypeRef object);
AM_SDK_EXTERN void CFRelease(CFTypeRef object);
AM_SDK_EXTERN CFIndex CFGetRetainCount(CFTypeRef object);
AM_SDK_EXTERN CFStringRef __CFStringMakeConstantString(const char *text);
AM_SDK_EXTERN CFAbsoluteTime CFAbsoluteTimeGetCurrent(void);
