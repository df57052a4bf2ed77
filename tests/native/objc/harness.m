#include "harness.h"

id<MTLDevice> device;
id<MTLCommandQueue> queue;

static struct { const char *name; void (*body)(void); } tests[200];
static int test_count;

void add_test(const char *name, void (*body)(void)) {
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

id<MTLLibrary> library_of(NSString *source) {
    NSError *error;
    id<MTLLibrary> library = [device newLibraryWithSource:source options:nil error:&error];
    NSCAssert(library, @"%@", error);
    return library;
}

id<MTLComputePipelineState> pipeline_of(NSString *source) {
    return [device newComputePipelineStateWithFunction:[library_of(source) newFunctionWithName:@"k"] error:NULL];
}

id<MTLBuffer> counting(int count) {
    id<MTLBuffer> buffer = [device newBufferWithLength:count * sizeof(int) options:MTLResourceStorageModeShared];
    for (int i = 0; i < count; i++) ints(buffer)[i] = i;
    return buffer;
}

void encode(id<MTLCommandBuffer> commands, id<MTLComputePipelineState> pipeline, int threads,
            void (^bind)(id<MTLComputeCommandEncoder>)) {
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    [encoder setComputePipelineState:pipeline];
    bind(encoder);
    [encoder dispatchThreads:THREADS(threads) threadsPerThreadgroup:THREADS(MIN(threads, 32))];
    [encoder endEncoding];
}

void finish(id<MTLCommandBuffer> commands) {
    [commands commit];
    [commands waitUntilCompleted];
    CHECK(commands.status == MTLCommandBufferStatusCompleted && !commands.error);
}

void launch(id<MTLComputePipelineState> pipeline, int threads, void (^bind)(id<MTLComputeCommandEncoder>)) {
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    encode(commands, pipeline, threads, bind);
    finish(commands);
}

int main(int count, char **arguments) {
    device = MTLCreateSystemDefaultDevice();
    queue = [device newCommandQueue];
    int ran = 0;
    for (int i = 0; i < test_count; i++) {
        for (int word = 1; word < count; word++) {
            if (strcmp(tests[i].name, arguments[word]) == 0) @autoreleasepool {
                tests[i].body();
                ran++;
            }
        }
    }
    return ran == count - 1 ? 0 : 2;
}
