// A program of tests. Its argument names the one to run.
#pragma once

#import <Metal/Metal.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void add_test(const char *name, void (*body)(void));

// What follows the name is for the Python side, which reads the source.
#define TEST(name, ...) \
    static void name(void); \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
    static void name(void)

#define CHECK(...) \
    ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))
#define CHECK_EQUAL(object, ...) \
    ([(object) isEqual:(__VA_ARGS__)] ? (void)0 : (NSLog(@"line %d: %@", __LINE__, (object)), exit(1)))
#define METAL(...) @"#include <metal_stdlib>\nusing namespace metal;\n" #__VA_ARGS__
#define THREADS(count) MTLSizeMake(count, 1, 1)

extern id<MTLDevice> device;
extern id<MTLCommandQueue> queue;

// The pipeline of the kernel `k`.
id<MTLComputePipelineState> pipeline_of(NSString *source);
id<MTLLibrary> library_of(NSString *source);
// A shared buffer of the integers from 0.
id<MTLBuffer> counting(int count);
// Dispatches in groups of at most 32 threads, after `bind`.
void encode(id<MTLCommandBuffer> commands, id<MTLComputePipelineState> pipeline, int threads,
            void (^bind)(id<MTLComputeCommandEncoder>));
// Commits and waits, and checks that nothing failed.
void finish(id<MTLCommandBuffer> commands);
void launch(id<MTLComputePipelineState> pipeline, int threads, void (^bind)(id<MTLComputeCommandEncoder>));

static inline int *ints(id<MTLBuffer> buffer) { return (int *)buffer.contents; }
