#pragma once

#include <Metal/MTLLibrary.h>

typedef NS_ENUM(NSUInteger, MTLMutability) { MTLMutabilityDefault, MTLMutabilityMutable, MTLMutabilityImmutable };
typedef NS_ENUM(NSInteger, MTLShaderValidation) { MTLShaderValidationDefault, MTLShaderValidationEnabled, MTLShaderValidationDisabled };

@interface MTLPipelineBufferDescriptor : NSObject <NSCopying>
@property MTLMutability mutability;
@end

@interface MTLPipelineBufferDescriptorArray : NSObject
- (MTLPipelineBufferDescriptor *)objectAtIndexedSubscript:(NSUInteger)index;
- (void)setObject:(MTLPipelineBufferDescriptor *)descriptor atIndexedSubscript:(NSUInteger)index;
@end

// A pipeline with any function to link is refused.
@interface MTLLinkedFunctions : NSObject <NSCopying>
+ (MTLLinkedFunctions *)linkedFunctions;
@property(copy) NSArray<id<MTLFunction>> *functions, *binaryFunctions, *privateFunctions;
@end

@interface MTLComputePipelineDescriptor : NSObject <NSCopying>
@property(copy) NSString *label;
@property(strong) id<MTLFunction> computeFunction;
@property NSUInteger maxTotalThreadsPerThreadgroup, maxCallStackDepth;
@property MTLSize requiredThreadsPerThreadgroup;
@property BOOL threadGroupSizeIsMultipleOfThreadExecutionWidth, supportIndirectCommandBuffers, supportAddingBinaryFunctions;
@property MTLShaderValidation shaderValidation;
@property(readonly) MTLPipelineBufferDescriptorArray *buffers;
@property(copy) MTLLinkedFunctions *linkedFunctions;
@property(copy) NSArray<id<MTLBinaryArchive>> *binaryArchives;
- (void)reset;
@end

@interface MTLComputePipelineReflection : NSObject
@property(readonly) NSArray<id<MTLBinding>> *bindings;
@property(readonly) NSArray<MTLArgument *> *arguments;
@end
typedef __autoreleasing MTLComputePipelineReflection *MTLAutoreleasedComputePipelineReflection;

@protocol MTLComputePipelineState <MTLAllocation>
@property(readonly) NSString *label;
@property(readonly) id<MTLDevice> device;
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup, threadExecutionWidth, staticThreadgroupMemoryLength;
@property(readonly) MTLSize requiredThreadsPerThreadgroup;
@property(readonly) BOOL supportIndirectCommandBuffers;
@property(readonly) MTLShaderValidation shaderValidation;
@property(readonly) MTLComputePipelineReflection *reflection;
@end

// No archive can be made: compiled code is kept in anymetal's own cache.
@interface MTLBinaryArchiveDescriptor : NSObject <NSCopying>
@property(copy) NSURL *url;
@end

@protocol MTLBinaryArchive <NSObject>
@end
