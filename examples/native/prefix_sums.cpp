// Running totals within rows of 32 numbers, with Apple's metal-cpp headers.
//
//     anymetal sdk clang++ -std=c++17 -I metal-cpp prefix_sums.cpp -framework Metal

#define NS_PRIVATE_IMPLEMENTATION
#define MTL_PRIVATE_IMPLEMENTATION
#include <Metal/Metal.hpp>

#include <algorithm>
#include <cstdio>
#include <future>
#include <numeric>
#include <vector>

constexpr auto source = R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void prefix_sums(device int* x, uint i [[thread_position_in_grid]]) {
        x[i] = simd_prefix_inclusive_sum(x[i]);
    })";

int main() {
    auto pool = NS::TransferPtr(NS::AutoreleasePool::alloc()->init());
    auto device = NS::TransferPtr(MTL::CreateSystemDefaultDevice());
    NS::Error* error = nullptr;
    auto text = NS::String::string(source, NS::UTF8StringEncoding);
    auto library = NS::TransferPtr(device->newLibrary(text, nullptr, &error));
    if (!library) {
        std::fprintf(stderr, "%s\n", error->localizedDescription()->utf8String());
        return 1;
    }
    auto function = NS::TransferPtr(library->newFunction(MTLSTR("prefix_sums")));
    auto pipeline = NS::TransferPtr(device->newComputePipelineState(function.get(), &error));

    constexpr size_t rows = 8, width = 32;
    std::vector<int> numbers(rows * width);
    std::iota(numbers.begin(), numbers.end(), -100);
    auto buffer = NS::TransferPtr(device->newBuffer(
        numbers.data(), numbers.size() * sizeof(int), MTL::ResourceStorageModeShared));

    auto queue = NS::TransferPtr(device->newCommandQueue());
    MTL::CommandBuffer* commands = queue->commandBuffer();
    MTL::ComputeCommandEncoder* encoder = commands->computeCommandEncoder();
    encoder->setComputePipelineState(pipeline.get());
    encoder->setBuffer(buffer.get(), 0, 0);
    encoder->dispatchThreadgroups(MTL::Size(rows, 1, 1), MTL::Size(width, 1, 1));
    encoder->endEncoding();
    std::promise<void> completed;
    commands->addCompletedHandler([&](MTL::CommandBuffer*) { completed.set_value(); });
    commands->commit();

    // The host works out the same sums meanwhile.
    for (auto row = numbers.begin(); row != numbers.end(); row += width) {
        std::partial_sum(row, row + width, row);
    }
    completed.get_future().wait();

    auto sums = static_cast<const int*>(buffer->contents());
    bool is_right = std::equal(numbers.begin(), numbers.end(), sums);
    std::printf("%s on %s\n", is_right ? "right" : "wrong", device->name()->utf8String());
    return is_right ? 0 : 1;
}
