// Boxed numbers and pointers.
#pragma once

#include <Foundation/NSObject.h>

@interface NSValue : NSObject <NSCopying>
+ (NSValue *)valueWithBytes:(const void *)bytes objCType:(const char *)type;
+ (NSValue *)valueWithPointer:(const void *)pointer;
- (instancetype)initWithBytes:(const void *)bytes objCType:(const char *)type;
@property(readonly) const char *objCType NS_RETURNS_INNER_POINTER;
@property(readonly) void *pointerValue;
- (void)getValue:(void *)bytes;
- (void)getValue:(void *)bytes size:(NSUInteger)size;
- (BOOL)isEqualToValue:(NSValue *)other;
@end

#define AM_SDK_NUMBER(type, Name, name) \
    + (NSNumber *)numberWith##Name:(type)value; \
    - (NSNumber *)initWith##Name:(type)value; \
    @property(readonly) type name##Value;

@interface NSNumber : NSValue
AM_SDK_NUMBER(BOOL, Bool, bool)
AM_SDK_NUMBER(char, Char, char)
AM_SDK_NUMBER(unsigned char, UnsignedChar, unsignedChar)
AM_SDK_NUMBER(short, Short, short)
AM_SDK_NUMBER(unsigned short, UnsignedShort, unsignedShort)
AM_SDK_NUMBER(int, Int, int)
AM_SDK_NUMBER(unsigned, UnsignedInt, unsignedInt)
AM_SDK_NUMBER(long, Long, long)
AM_SDK_NUMBER(unsigned long, UnsignedLong, unsignedLong)
AM_SDK_NUMBER(long long, LongLong, longLong)
AM_SDK_NUMBER(unsigned long long, UnsignedLongLong, unsignedLongLong)
AM_SDK_NUMBER(NSInteger, Integer, integer)
AM_SDK_NUMBER(NSUInteger, UnsignedInteger, unsignedInteger)
AM_SDK_NUMBER(float, Float, float)
AM_SDK_NUMBER(double, Double, double)
@property(readonly, copy) NSString *stringValue;
- (NSComparisonResult)compare:(NSNumber *)other;
- (BOOL)isEqualToNumber:(NSNumber *)other;
@end

@interface NSNull : NSObject <NSCopying>
+ (NSNull *)null;
@end
