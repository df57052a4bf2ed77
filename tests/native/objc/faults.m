// What a program gets away with on a Mac, and kernels with bugs. These run without validation.
#include "harness.h"

TEST(unaligned_memory_is_wrapped_and_blits_take_any_size) {
    char *memory = strdup("-abcdefgh");
    id<MTLBuffer> buffer = [device newBufferWithBytesNoCopy:memory + 1 length:7 options:0 deallocator:nil];
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    id<MTLBlitCommandEncoder> blit = [commands blitCommandEncoder];
    [blit copyFromBuffer:buffer sourceOffset:0 toBuffer:buffer destinationOffset:3 size:3];
    [blit fillBuffer:buffer range:NSMakeRange(1, 1) value:'*'];
    [blit endEncoding];
    finish(commands);
    puts(memory);
}

static id<MTLBuffer> overrun(int threads) {
    id<MTLBuffer> x = counting(2);
    launch(pipeline_of(METAL(kernel void k(device int* x, uint i [[thread_position_in_grid]]) { x[i] = 9; })), threads,
           ^(id encoder) { [encoder setBuffer:x offset:0 atIndex:0]; });
    return x;
}

TEST(a_stray_write) {
    printf("%d\n", ints(overrun(1000))[1]);
}

TEST(a_write_into_padding) {
    id<MTLBuffer> x = overrun(3);
    printf("%d %d\n", ints(x)[2], (int)x.length);
}

TEST(an_unset_constant) {
    id<MTLLibrary> library = library_of(METAL(
        constant int n [[function_constant(0)]];
        constant int optional [[function_constant(1)]];
        kernel void k(device int* x) { x[0] = 5 + n + is_function_constant_defined(optional); }
    ));
    id<MTLFunction> function = [library newFunctionWithName:@"k" constantValues:[MTLFunctionConstantValues new] error:NULL];
    id<MTLBuffer> x = counting(1);
    launch([device newComputePipelineStateWithFunction:function error:NULL], 1, ^(id encoder) {
        [encoder setBuffer:x offset:0 atIndex:0];
    });
    printf("%d\n", ints(x)[0]);
}

static void print_failure(NSString *source, int threads) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    encode(commands, pipeline_of(source), threads, ^(id encoder) { [encoder setBuffer:counting(threads) offset:0 atIndex:0]; });
    [commands commit];
    [commands waitUntilCompleted];
    CHECK(commands.status == MTLCommandBufferStatusError);
    CHECK_EQUAL(commands.error.domain, MTLCommandBufferErrorDomain);
    puts(commands.error.localizedDescription.UTF8String);
    finish([queue commandBuffer]);
}

TEST(a_race) {
    print_failure(@"kernel void k(device int* x, uint i [[thread_position_in_grid]]) {\n"
                   "    threadgroup int tile[32];\n"
                   "    tile[i % 32] = x[i];\n"
                   "    x[i] = tile[31 - i % 32];\n"
                   "}", 32);
}

TEST(a_trap) {
    print_failure(METAL(
        int depth(device int* x, int n) { return x[0] == 0 ? depth(x, n + 1) ^ n : n; }
        kernel void k(device int* x) { x[0] = depth(x, 0); }
    ), 1);
}

TEST(an_absent_selector) {
    [(id)[queue commandBuffer] performSelector:@selector(renderCommandEncoderWithDescriptor:) withObject:nil];
}

TEST(the_version_of_macos) {
    printf("%d %d\n", (int)NSProcessInfo.processInfo.operatingSystemVersion.majorVersion,
           [device respondsToSelector:@selector(newResidencySetWithDescriptor:error:)]);
}
