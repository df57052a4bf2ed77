// Counts the bytes of a text by their value, in Objective-C with ARC.
//
//     anymetal sdk clang -fobjc-arc histogram.m -framework Metal -framework Foundation

#import <Metal/Metal.h>

static NSString *const kSource =
    @"#include <metal_stdlib>\n"
     "using namespace metal;\n"
     "kernel void histogram(device const uchar* text, device atomic_uint* counts,\n"
     "                      uint i [[thread_position_in_grid]]) {\n"
     "    atomic_fetch_add_explicit(&counts[text[i]], 1, memory_order_relaxed);\n"
     "}\n";

int main(void) {
    @autoreleasepool {
        id<MTLDevice> device = MTLCreateSystemDefaultDevice();
        NSError *error;
        id<MTLLibrary> library = [device newLibraryWithSource:kSource options:nil error:&error];
        if (!library) {
            NSLog(@"%@", error.localizedDescription);
            return EXIT_FAILURE;
        }
        id<MTLFunction> function = [library newFunctionWithName:@"histogram"];
        id<MTLComputePipelineState> pipeline =
            [device newComputePipelineStateWithFunction:function error:&error];

        const char *text = kSource.UTF8String;
        size_t length = strlen(text);
        uint32_t expected[256] = {0};
        for (size_t i = 0; i < length; i++) expected[(uint8_t)text[i]]++;
        id<MTLBuffer> counts = [device newBufferWithLength:sizeof expected
                                                   options:MTLResourceStorageModeShared];

        id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
        id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
        [encoder setComputePipelineState:pipeline];
        [encoder setBytes:text length:length atIndex:0];
        [encoder setBuffer:counts offset:0 atIndex:1];
        [encoder dispatchThreads:MTLSizeMake(length, 1, 1)
            threadsPerThreadgroup:MTLSizeMake(pipeline.threadExecutionWidth, 1, 1)];
        [encoder endEncoding];
        [commands commit];
        [commands waitUntilCompleted];

        BOOL isRight = memcmp(counts.contents, expected, sizeof expected) == 0;
        printf("%s on %s\n", isRight ? "right" : "wrong", device.name.UTF8String);
        return isRight ? EXIT_SUCCESS : EXIT_FAILURE;
    }
}
