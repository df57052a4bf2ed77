#pragma once

#include <Metal/MTLTypes.h>

typedef NS_OPTIONS(NSUInteger, MTLResourceUsage) { MTLResourceUsageRead = 1, MTLResourceUsageWrite = 2, MTLResourceUsageSample = 4 };
typedef NS_OPTIONS(NSUInteger, MTLBarrierScope) { MTLBarrierScopeBuffers = 1, MTLBarrierScopeTextures = 2, MTLBarrierScopeRenderTargets = 4 };
typedef NS_OPTIONS(NSUInteger, MTLStages) { MTLStageDispatch = 1 << 27, MTLStageBlit = 1 << 28, MTLStageAll = NSIntegerMax };

@protocol MTLCommandEncoder <NSObject>
@property(copy) NSString *label;
@property(readonly) id<MTLDevice> device;
- (void)endEncoding;
- (void)barrierAfterQueueStages:(MTLStages)earlier beforeStages:(MTLStages)later;
- (void)insertDebugSignpost:(NSString *)name;
- (void)pushDebugGroup:(NSString *)name;
- (void)popDebugGroup;
@end
