// Each breaks a rule that Apple documents, and says what the report must contain. ARC is off.
#include "harness.h"

#define STORE METAL(kernel void k(device int* x) { x[0] = 1; })

static id<MTLComputeCommandEncoder> encoder_for(NSString *source) {
    id<MTLComputeCommandEncoder> encoder = [[queue commandBuffer] computeCommandEncoder];
    [encoder setComputePipelineState:pipeline_of(source)];
    return encoder;
}

static void dispatch(id<MTLComputeCommandEncoder> encoder) {
    [encoder dispatchThreads:THREADS(1) threadsPerThreadgroup:THREADS(1)];
}

static id<MTLBuffer> new_buffer(MTLResourceOptions options) { return [device newBufferWithLength:64 options:options]; }

TEST(use_after_free, "-[MTLBuffer length] was sent to an object that is already deallocated") {
    id<MTLBuffer> buffer = new_buffer(0);
    [buffer release];
    (void)buffer.length;
}

TEST(a_freed_argument, "given an MTLBuffer that is already deallocated") {
    id<MTLBuffer> buffer = new_buffer(0);
    [buffer release];
    [encoder_for(STORE) setBuffer:buffer offset:0 atIndex:0];
}

TEST(releasing_what_is_autoreleased, "released an object that it did not own") {
    [[queue commandBuffer] release];
}

static void *without_a_pool(void *unused) { return [queue commandBuffer]; }

TEST(no_autorelease_pool, "MTLCommandBuffer is autoreleased with no pool") {
    pthread_t thread;
    pthread_create(&thread, NULL, without_a_pool, NULL);
    pthread_join(thread, NULL);
}

TEST(freeing_an_unretained_resource, "unretained references still needs it") {
    id<MTLBuffer> buffer = new_buffer(0);
    [[[queue commandBufferWithUnretainedReferences] blitCommandEncoder] fillBuffer:buffer range:NSMakeRange(0, 4) value:0];
    [buffer release];
}

TEST(an_argument_of_the_wrong_class, "expected an MTLComputePipelineState, not an MTLFunction") {
    [encoder_for(STORE) setComputePipelineState:(id)[library_of(STORE) newFunctionWithName:@"k"]];
}

TEST(a_block_of_the_wrong_type, "type encoding") {
    [[queue commandBuffer] addCompletedHandler:(id) ^(double wrong) {}];
}

TEST(an_encoder_that_never_ends, "without `endEncoding`") {
    [[queue commandBuffer] blitCommandEncoder];
}

TEST(two_open_encoders, "while an encoder is open") {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    [commands blitCommandEncoder];
    [commands computeCommandEncoder];
}

TEST(committing_with_an_open_encoder, "while an encoder is open") {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    [commands blitCommandEncoder];
    [commands commit];
}

TEST(encoding_after_the_end, "the encoder has ended") {
    id<MTLComputeCommandEncoder> encoder = encoder_for(STORE);
    [encoder endEncoding];
    dispatch(encoder);
}

TEST(committing_twice, "already committed") {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    [commands commit];
    [commands commit];
}

TEST(a_handler_after_the_commit, "after the commit") {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    [commands commit];
    [commands addCompletedHandler:^(id<MTLCommandBuffer> done) {}];
}

TEST(waiting_without_a_commit, "would wait for ever") {
    [[queue commandBuffer] waitUntilCompleted];
}

TEST(too_many_command_buffers, "would block for ever") {
    for (int i = 0; i < 65; i++) [queue commandBuffer];
}

TEST(no_pipeline, "no pipeline state is set") {
    dispatch([[queue commandBuffer] computeCommandEncoder]);
}

TEST(an_unbound_buffer, "`x`") {
    dispatch(encoder_for(STORE));
}

TEST(a_buffer_too_short_for_its_struct, "`s`") {
    id<MTLComputeCommandEncoder> encoder = encoder_for(METAL(struct S { int a[32]; }; kernel void k(device S& s) { s.a[0] = 1; }));
    [encoder setBuffer:new_buffer(0) offset:0 atIndex:0];
    dispatch(encoder);
}

TEST(a_misaligned_offset, "must be aligned to 4 bytes") {
    id<MTLComputeCommandEncoder> encoder = encoder_for(STORE);
    [encoder setBuffer:new_buffer(0) offset:2 atIndex:0];
    dispatch(encoder);
}

TEST(an_offset_past_the_end, "the offset 64 is not within the buffer's 64 bytes") {
    [encoder_for(STORE) setBuffer:new_buffer(0) offset:64 atIndex:0];
}

TEST(an_index_past_the_table, "31") {
    [encoder_for(STORE) setBuffer:new_buffer(0) offset:0 atIndex:31];
}

TEST(too_many_inline_bytes, "4096 at most") {
    [encoder_for(STORE) setBytes:(char[5000]){0} length:5000 atIndex:0];
}

TEST(a_threadgroup_too_large, "2048 threads is too large") {
    [encoder_for(STORE) dispatchThreadgroups:THREADS(1) threadsPerThreadgroup:MTLSizeMake(64, 32, 1)];
}

TEST(an_empty_grid, "is empty") {
    [encoder_for(STORE) dispatchThreadgroups:MTLSizeMake(4, 1, 0) threadsPerThreadgroup:THREADS(1)];
}

TEST(an_odd_length_of_threadgroup_memory, "not a multiple of 16") {
    [encoder_for(STORE) setThreadgroupMemoryLength:20 atIndex:0];
}

TEST(too_much_threadgroup_memory, "32768") {
    id<MTLComputeCommandEncoder> encoder = encoder_for(METAL(kernel void k(threadgroup int* t) { t[0] = 1; }));
    [encoder setThreadgroupMemoryLength:1 << 20 atIndex:0];
    dispatch(encoder);
}

TEST(writing_a_texture_made_for_reading, "MTLTextureUsageShaderWrite") {
    id<MTLComputeCommandEncoder> encoder = encoder_for(METAL(kernel void k(texture2d<float, access::write> t) { t.write(1, uint2(0)); }));
    [encoder setTexture:[device newTextureWithDescriptor:[MTLTextureDescriptor new]] atIndex:0];
    dispatch(encoder);
}

TEST(an_unspecialized_function, "constantValues:") {
    pipeline_of(METAL(constant int n [[function_constant(0)]]; kernel void k(device int* x) { x[0] = n; }));
}

TEST(the_contents_of_private_storage, "private storage") {
    (void)new_buffer(MTLResourceStorageModePrivate).contents;
}

TEST(modifying_what_is_not_managed, "not managed") {
    [new_buffer(0) didModifyRange:NSMakeRange(0, 4)];
}

TEST(wrapping_unaligned_memory, "not aligned to a page") {
    [device newBufferWithBytesNoCopy:(char *)valloc(2 * getpagesize()) + 16 length:getpagesize() options:0 deallocator:nil];
}

TEST(an_empty_buffer, "length of 0") {
    [device newBufferWithLength:0 options:0];
}

TEST(a_blit_of_odd_size, "multiple") {
    [[[queue commandBuffer] blitCommandEncoder] copyFromBuffer:new_buffer(0) sourceOffset:0 toBuffer:new_buffer(0) destinationOffset:0 size:3];
}

TEST(a_blit_past_the_end, "64") {
    [[[queue commandBuffer] blitCommandEncoder] fillBuffer:new_buffer(0) range:NSMakeRange(32, 40) value:0];
}

TEST(a_purgeable_resource, "purgeable") {
    id<MTLBuffer> buffer = new_buffer(0);
    [buffer setPurgeableState:MTLPurgeableStateVolatile];
    [encoder_for(STORE) setBuffer:buffer offset:0 atIndex:0];
}

TEST(a_selector_of_a_later_macos, "setMathMode:] needs macOS 15") {
    [MTLCompileOptions new].mathMode = MTLMathModeSafe;
}

TEST(a_language_of_a_later_macos, "3.0 at most, not 3.1") {
    MTLCompileOptions *options = [MTLCompileOptions new];
    options.languageVersion = MTLLanguageVersion3_1;
    [device newLibraryWithSource:STORE options:options error:NULL];
}
