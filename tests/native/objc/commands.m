// Order, events, handlers and failures.
#include "harness.h"

#import <objc/runtime.h>

#define APPEND METAL(kernel void k(device int* x, constant int& digit) { x[0] = 10 * x[0] + digit; })

static void append(id<MTLCommandBuffer> commands, id<MTLComputePipelineState> pipeline, id<MTLBuffer> x, int digit) {
    encode(commands, pipeline, 1, ^(id encoder) {
        [encoder setBuffer:x offset:0 atIndex:0];
        [encoder setBytes:&digit length:sizeof digit atIndex:1];
    });
}

TEST(the_order_is_that_of_enqueue) {
    id<MTLComputePipelineState> pipeline = pipeline_of(APPEND);
    id<MTLBuffer> x = counting(1);
    NSMutableArray<id<MTLCommandBuffer>> *all = [NSMutableArray array];
    for (int i = 0; i < 8; i++) [all addObject:[queue commandBuffer]], [all[i] enqueue];
    CHECK(all[0].status == MTLCommandBufferStatusEnqueued);
    dispatch_apply(8, DISPATCH_APPLY_AUTO, ^(size_t i) {
        append(all[7 - i], pipeline, x, 8 - i);
        [all[7 - i] commit];
    });
    [all.lastObject waitUntilCompleted];
    CHECK(ints(x)[0] == 12345678);
}

TEST(handlers_have_run_when_the_wait_returns) {
    NSMutableString *calls = [NSMutableString string];
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    append(commands, pipeline_of(APPEND), counting(1), 1);
    [commands addCompletedHandler:^(id<MTLCommandBuffer> done) { usleep(2000), [calls appendFormat:@"c%d", (int)done.status]; }];
    [commands addScheduledHandler:^(id<MTLCommandBuffer> done) { [calls appendString:@"s"]; }];
    finish(commands);
    CHECK_EQUAL(calls, @"sc4");
    CHECK(0 < commands.GPUStartTime && commands.GPUStartTime < commands.GPUEndTime);
}

TEST(events_order_queues_and_the_host) {
    id<MTLComputePipelineState> pipeline = pipeline_of(APPEND);
    id<MTLBuffer> x = [device newBufferWithLength:4 options:0];
    id<MTLSharedEvent> event = [device newSharedEvent];
    id<MTLCommandBuffer> second = [queue commandBuffer], first = [[device newCommandQueue] commandBuffer];
    int step = 2;
    for (id<MTLCommandBuffer> commands in @[ second, first ]) {
        [commands encodeWaitForEvent:event value:step];
        append(commands, pipeline, x, step + 1);
        [commands encodeSignalEvent:event value:step-- + 1];
        [commands commit];
    }
    dispatch_semaphore_t done = dispatch_semaphore_create(0);
    [event notifyListener:[MTLSharedEventListener new] atValue:3 block:^(id<MTLSharedEvent> event, uint64_t value) {
        CHECK(value == 3 && ints(x)[0] == 123);
        dispatch_semaphore_signal(done);
    }];
    CHECK(![event waitUntilSignaledValue:1 timeoutMS:1]);
    ints(x)[0] = 1;
    event.signaledValue = 1;
    dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
}

TEST(a_kernel_chooses_the_next_grid) {
    id<MTLBuffer> counts = counting(4), total = counting(1);
    id<MTLCommandBuffer> commands = [queue commandBuffer];
    encode(commands, pipeline_of(METAL(kernel void k(device uint* counts) { counts[1] = 5; })), 1, ^(id encoder) {
        [encoder setBuffer:counts offset:0 atIndex:0];
    });
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoderWithDispatchType:MTLDispatchTypeConcurrent];
    [encoder setComputePipelineState:pipeline_of(METAL(
        kernel void k(device atomic_int* total, threadgroup int* tile, uint i [[thread_index_in_threadgroup]]) {
            tile[i] = i;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            atomic_fetch_add_explicit(total, tile[3 - i], memory_order_relaxed);
        }
    ))];
    [encoder setBuffer:total offset:0 atIndex:0];
    [encoder setThreadgroupMemoryLength:16 atIndex:0];
    [encoder dispatchThreadgroupsWithIndirectBuffer:counts indirectBufferOffset:4 threadsPerThreadgroup:THREADS(4)];
    [encoder endEncoding];
    finish(commands);
    CHECK(ints(total)[0] == 5 * 2 * 3 * 6);
}

TEST(a_log_state_receives_messages) {
    MTLLogStateDescriptor *level = [MTLLogStateDescriptor new];
    level.level = MTLLogLevelInfo;
    MTLCommandBufferDescriptor *descriptor = [MTLCommandBufferDescriptor new];
    descriptor.logState = [device newLogStateWithDescriptor:level error:NULL];
    NSMutableString *received = [NSMutableString string];
    [descriptor.logState addLogHandler:^(NSString *subsystem, NSString *category, MTLLogLevel level, NSString *message) {
        [received appendFormat:@"%@ %@ %d %@;", subsystem, category, (int)level, message];
    }];
    id<MTLCommandBuffer> commands = [queue commandBufferWithDescriptor:descriptor];
    encode(commands, pipeline_of(METAL(
        constant os_log logger("app", "math");
        kernel void k() { logger.log_debug("hidden"); logger.log_error("x = %d", 7); }
    )), 1, ^(id encoder) {});
    finish(commands);
    CHECK_EQUAL(received, @"app math 4 x = 7;");
}

TEST(launches_leave_no_object_behind) {
    id<MTLComputePipelineState> pipeline = pipeline_of(APPEND);
    size_t before = 0;
    for (int i = 0; i < 200; i++) @autoreleasepool {
        if (i == 1) before = anymetal_live_objects();
        id<MTLCommandBuffer> commands = [queue commandBuffer];
        append(commands, pipeline, counting(1), 0);
        [commands addCompletedHandler:^(id<MTLCommandBuffer> done) {}];
        finish(commands);
    }
    CHECK(anymetal_live_objects() == before);
}
