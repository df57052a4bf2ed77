// Events and fences.
#pragma once

#include <Metal/MTLTypes.h>

@protocol MTLFence <NSObject>
@property(copy) NSString *label;
@property(readonly) id<MTLDevice> device;
@end

@protocol MTLEvent <NSObject>
@property(copy) NSString *label;
@property(readonly) id<MTLDevice> device;
@end

@interface MTLSharedEventListener : NSObject
- (instancetype)initWithDispatchQueue:(dispatch_queue_t)queue;
@property(readonly) dispatch_queue_t dispatchQueue;
@end

typedef void (^MTLSharedEventNotificationBlock)(id<MTLSharedEvent> event, uint64_t value);

@protocol MTLSharedEvent <MTLEvent>
@property uint64_t signaledValue;
- (BOOL)waitUntilSignaledValue:(uint64_t)value timeoutMS:(uint64_t)milliseconds;
- (void)notifyListener:(MTLSharedEventListener *)listener atValue:(uint64_t)value block:(MTLSharedEventNotificationBlock)block;
@end
