// From source to pipeline.
#include "harness.h"

TEST(a_compile_error_names_its_line) {
    NSError *error;
    CHECK(![device newLibraryWithSource:@"kernel void k(device int* x) {\n x[0] = oops;\n}" options:nil error:&error]);
    CHECK_EQUAL(error.domain, MTLLibraryErrorDomain);
    CHECK(error.code == MTLLibraryErrorCompileFailure);
    CHECK([error.localizedDescription containsString:@"program_source:2:"]);
}

TEST(macros_and_function_constants_reach_the_kernel) {
    MTLCompileOptions *options = [MTLCompileOptions new];
    options.preprocessorMacros = @{@"BASE" : @1000, @"TYPE" : @"int"};
    id<MTLLibrary> library = [device newLibraryWithSource:METAL(
        constant short2 pair [[function_constant(3)]];
        constant bool doubles [[function_constant(4)]];
        kernel void k(device TYPE* x) { x[0] = BASE + pair.x + pair.y * (doubles ? 2 : 1); }
    ) options:options error:NULL];
    CHECK_EQUAL(library.functionNames, @[ @"k" ]);
    CHECK(![library newFunctionWithName:@"other"]);
    MTLFunctionConstant *described = [library newFunctionWithName:@"k"].functionConstantsDictionary[@"pair"];
    CHECK(described.index == 3 && described.type == MTLDataTypeShort2 && described.required);

    MTLFunctionConstantValues *values = [MTLFunctionConstantValues new];
    [values setConstantValue:(short[]){5, 30} type:MTLDataTypeShort2 atIndex:3];
    [values setConstantValue:&(bool){true} type:MTLDataTypeBool withName:@"doubles"];
    id<MTLFunction> function = [library newFunctionWithName:@"k" constantValues:values error:NULL];
    id<MTLBuffer> x = counting(1);
    launch([device newComputePipelineStateWithFunction:function error:NULL], 1, ^(id encoder) {
        [encoder setBuffer:x offset:0 atIndex:0];
    });
    CHECK(ints(x)[0] == 1065);

    NSError *error;
    [values setConstantValue:&(float){1} type:MTLDataTypeFloat atIndex:3];
    CHECK(![library newFunctionWithName:@"k" constantValues:values error:&error] && error);
}

TEST(compiling_calls_back) {
    dispatch_semaphore_t done = dispatch_semaphore_create(0);
    [device newLibraryWithSource:METAL(kernel void k() {}) options:nil completionHandler:^(id<MTLLibrary> library, NSError *error) {
        [device newComputePipelineStateWithFunction:[library newFunctionWithName:@"k"]
                                  completionHandler:^(id<MTLComputePipelineState> pipeline, NSError *error) {
            CHECK(pipeline.threadExecutionWidth == 32 && !error);
            dispatch_semaphore_signal(done);
        }];
    }];
    dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
}

TEST(reflection_describes_the_parameters) {
    id<MTLLibrary> library = library_of(METAL(
        struct Body { float mass; float3 place; half2x3 turn; short path[5]; rgb9e5<half3> glow; };
        kernel void k(constant Body& body [[buffer(2)]], device float4* out [[buffer(0)]], device int* idle [[buffer(1)]],
                      texture2d<uint, access::write> image [[texture(4)]], threadgroup short* tile [[threadgroup(0)]]) {
            out[0] = body.mass + tile[1];
            image.write(1, uint2(0));
        }
    ));
    MTLComputePipelineReflection *reflection;
    [device newComputePipelineStateWithFunction:[library newFunctionWithName:@"k"]
                                        options:MTLPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo
                                     reflection:&reflection
                                          error:NULL];
    CHECK(reflection.bindings.count == 5);
    id<MTLBufferBinding> out = (id)reflection.bindings[0], body = (id)reflection.bindings[2];
    CHECK(body.index == 2 && body.access == MTLBindingAccessReadOnly && body.used);
    CHECK(body.bufferDataSize == 64 && body.bufferAlignment == 16 && body.bufferDataType == MTLDataTypeStruct);
    MTLStructMember *turn = [body.bufferStructType memberByName:@"turn"], *path = body.bufferStructType.members[3];
    CHECK(turn.offset == 32 && turn.dataType == MTLDataTypeHalf2x3);
    CHECK(path.arrayType.arrayLength == 5 && path.arrayType.elementType == MTLDataTypeShort && path.arrayType.stride == 2);
    CHECK(body.bufferStructType.members[4].dataType == MTLDataTypeRGB9E5Float);
    CHECK(out.access == MTLBindingAccessReadWrite && out.bufferDataType == MTLDataTypeFloat4);
    CHECK(!reflection.bindings[1].used && !reflection.arguments[1].active);
    id<MTLTextureBinding> image = (id)reflection.bindings[3];
    CHECK(image.type == MTLBindingTypeTexture && image.index == 4 && image.access == MTLBindingAccessWriteOnly);
    CHECK(image.textureType == MTLTextureType2D && image.textureDataType == MTLDataTypeUInt);
    CHECK([(id<MTLThreadgroupBinding>)reflection.bindings[4] threadgroupMemoryDataSize] == 2);
}

TEST(a_missing_or_damaged_library_is_an_error) {
    NSError *error;
    CHECK(![device newLibraryWithURL:[NSURL fileURLWithPath:@"absent.metallib"] error:&error]);
    CHECK(error.code == MTLLibraryErrorFileNotFound && ![device newDefaultLibrary]);
    error = nil;
    CHECK(![device newLibraryWithData:dispatch_data_create("junk", 4, nil, NULL) error:&error] && error);
}
