// Foundation's macros, ranges and logging.
#pragma once

#include <CoreFoundation/CoreFoundation.h>

#define FOUNDATION_EXPORT AM_SDK_EXTERN
#define FOUNDATION_EXTERN AM_SDK_EXTERN
#define NS_INLINE static inline
#define NS_ENUM(type, name) AM_SDK_ENUM(type, name)
#define NS_OPTIONS(type, name) AM_SDK_OPTIONS(type, name)
#define NS_ASSUME_NONNULL_BEGIN _Pragma("clang assume_nonnull begin")
#define NS_ASSUME_NONNULL_END _Pragma("clang assume_nonnull end")
#define NS_DESIGNATED_INITIALIZER __attribute__((objc_designated_initializer))
#define NS_UNAVAILABLE __attribute__((unavailable))
#define NS_NOESCAPE __attribute__((noescape))
#define NS_RETURNS_RETAINED __attribute__((ns_returns_retained))
#define NS_RETURNS_NOT_RETAINED __attribute__((ns_returns_not_retained))
#define NS_RETURNS_INNER_POINTER __attribute__((objc_returns_inner_pointer))
#define NS_REQUIRES_SUPER __attribute__((objc_requires_super))
#define NS_REQUIRES_NIL_TERMINATION __attribute__((sentinel(0, 1)))
#define NS_FORMAT_FUNCTION(format_index, first) __attribute__((format(__NSString__, format_index, first)))
#define NS_SWIFT_NAME(name)
#define NS_SWIFT_UNAVAILABLE(message)

#ifndef MIN
#define MIN(a, b) ({ __typeof__(a) _minA = (a); __typeof__(b) _minB = (b); _minA < _minB ? _minA : _minB; })
#endif
#ifndef MAX
#define MAX(a, b) ({ __typeof__(a) _maxA = (a); __typeof__(b) _maxB = (b); _maxA < _maxB ? _maxB : _maxA; })
#endif
#ifndef ABS
#define ABS(a) ({ __typeof__(a) _absA = (a); _absA < 0 ? -_absA : _absA; })
#endif

typedef double NSTimeInterval;

typedef NS_ENUM(NSInteger, NSComparisonResult) { NSOrderedAscending = -1, NSOrderedSame, NSOrderedDescending };
typedef NSComparisonResult (^NSComparator)(id first, id second);

static const NSInteger NSNotFound = NSIntegerMax;

typedef struct _NSRange { NSUInteger location, length; } NSRange;

NS_INLINE NSRange NSMakeRange(NSUInteger location, NSUInteger length) { return (NSRange){location, length}; }
NS_INLINE NSUInteger NSMaxRange(NSRange range) { return range.location + range.length; }
NS_INLINE BOOL NSLocationInRange(NSUInteger index, NSRange range) { return index - range.location < range.length; }
NS_INLINE NSUInteger NSPageSize(void) { return vm_page_size; }
NS_INLINE NSUInteger NSRoundUpToMultipleOfPageSize(NSUInteger size) {
    return (size + NSPageSize() - 1) / NSPageSize() * NSPageSize();
}

FOUNDATION_EXPORT void NSLog(NSString *format, ...) NS_FORMAT_FUNCTION(1, 2);
FOUNDATION_EXPORT void NSLogv(NSString *format, va_list arguments) NS_FORMAT_FUNCTION(1, 0);
FOUNDATION_EXPORT NSString *NSStringFromClass(Class cls);
FOUNDATION_EXPORT NSString *NSStringFromSelector(SEL selector);
FOUNDATION_EXPORT Class NSClassFromString(NSString *name);
FOUNDATION_EXPORT SEL NSSelectorFromString(NSString *name);
