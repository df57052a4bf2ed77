// Receiving the messages of a kernel's `os_log`.
#pragma once

#include <Metal/MTLTypes.h>

typedef NS_ENUM(NSInteger, MTLLogLevel) {
    MTLLogLevelUndefined, MTLLogLevelDebug, MTLLogLevelInfo, MTLLogLevelNotice, MTLLogLevelError, MTLLogLevelFault,
};

FOUNDATION_EXPORT NSErrorDomain const MTLLogStateErrorDomain;
typedef NS_ENUM(NSUInteger, MTLLogStateError) { MTLLogStateErrorInvalidSize = 1, MTLLogStateErrorInvalid };

@interface MTLLogStateDescriptor : NSObject <NSCopying>
@property MTLLogLevel level;
@property NSInteger bufferSize;
@end

@protocol MTLLogState <NSObject>
- (void)addLogHandler:(void (^)(NSString *subsystem, NSString *category, MTLLogLevel level, NSString *message))handler;
@end
