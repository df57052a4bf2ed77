// Exceptions and assertions. Raising one ends the program with its reason, even inside `@try`.
#pragma once

#include <Foundation/NSString.h>

typedef NSString *NSExceptionName;

FOUNDATION_EXPORT NSExceptionName const NSGenericException;
FOUNDATION_EXPORT NSExceptionName const NSRangeException;
FOUNDATION_EXPORT NSExceptionName const NSInvalidArgumentException;
FOUNDATION_EXPORT NSExceptionName const NSInternalInconsistencyException;

@interface NSException : NSObject
+ (NSException *)exceptionWithName:(NSExceptionName)name reason:(NSString *)reason userInfo:(NSDictionary *)userInfo;
+ (void)raise:(NSExceptionName)name format:(NSString *)format, ... NS_FORMAT_FUNCTION(2, 3);
- (instancetype)initWithName:(NSExceptionName)name reason:(NSString *)reason userInfo:(NSDictionary *)userInfo;
@property(readonly, copy) NSExceptionName name;
@property(readonly, copy) NSString *reason;
@property(readonly, copy) NSDictionary *userInfo;
- (void)raise;
@end

#ifdef NS_BLOCK_ASSERTIONS
#define NSAssert(condition, ...) ((void)0)
#else
#define NSAssert(condition, ...) \
    ((condition) ? (void)0 \
                 : [NSException raise:NSInternalInconsistencyException \
                               format:@"%s:%d: %@", __FILE__, __LINE__, ([NSString stringWithFormat:__VA_ARGS__])])
#endif
#define NSCAssert NSAssert
#define NSParameterAssert(condition) NSAssert(condition, @"a parameter does not satisfy %s", #condition)
#define NSCParameterAssert NSParameterAssert
