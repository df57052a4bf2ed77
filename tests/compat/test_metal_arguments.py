"""The drop-in `Metal`: heaps, and what kernels reach through pointers."""

import struct
import threading

import numpy as np
import pytest

import anymetal as am
from anymetal.compat import Metal

SOURCE = """
struct Arguments { int factor [[id(1)]]; device const int* terms [[id(4)]]; device int* out; };
kernel void k(constant Arguments& a, device float2* idle [[buffer(3)]]) {
    a.out[0] = a.factor * a.terms[0];
}
"""
ONE = (1, 1, 1)


@pytest.fixture
def gpu(device):
    return Metal.MTLDevice(device)


@pytest.fixture
def function(gpu):
    library, _ = gpu.newLibraryWithSource_options_error_(SOURCE, None, None)
    return library.newFunctionWithName_("k")


def ints(buffer):
    return np.frombuffer(buffer.contents().as_buffer(buffer.length()), np.int32)


def heap_of(gpu, kind):
    descriptor = Metal.MTLHeapDescriptor.new()
    descriptor.setSize_(1024)
    descriptor.setType_(kind)
    descriptor.setStorageMode_(Metal.MTLStorageModeShared)
    return gpu.newHeapWithDescriptor_(descriptor)


@pytest.mark.not_on("metal")  # Apple's reflection, as the back end reads it, has no ids.
@pytest.mark.parametrize("holder", ["queue", "command buffer"])
def test_an_argument_encoder_with_a_residency_set(gpu, function, holder):
    terms = gpu.newBufferWithBytes_length_options_(np.int32([5, 7]), 8, 0)
    heap = heap_of(gpu, Metal.MTLHeapTypeAutomatic)
    out = heap.newBufferWithLength_options_(4, 0)
    filler = function.newArgumentEncoderWithBufferIndex_(0)
    arguments = gpu.newBufferWithLength_options_(filler.encodedLength(), 0)
    filler.setArgumentBuffer_offset_(arguments, 0)
    filler.constantDataAtIndex_(1).as_buffer(4)[:] = struct.pack("i", 6)
    filler.setBuffers_offsets_withRange_([terms, out], [4, 0], (4, 2))

    descriptor = Metal.MTLResidencySetDescriptor.new()
    resident, _ = gpu.newResidencySetWithDescriptor_error_(descriptor, None)
    resident.addAllocations_count_([terms, heap], 2)
    resident.commit()
    queue = gpu.newCommandQueue()
    commands = queue.commandBuffer()
    (queue.addResidencySet_ if holder == "queue" else commands.useResidencySet_)(resident)
    encoder = commands.computeCommandEncoder()
    encoder.setComputePipelineState_(
        gpu.newComputePipelineStateWithFunction_error_(function, None)[0]
    )
    encoder.setBuffer_offset_atIndex_(arguments, 0, 0)
    encoder.dispatchThreads_threadsPerThreadgroup_(ONE, ONE)
    encoder.endEncoding()
    commands.commit()
    commands.waitUntilCompleted()
    assert ints(out)[0] == 42 and resident.allocationCount() == 2

    with pytest.raises(am.ArgumentError, match="no argument at index 2"):
        filler.constantDataAtIndex_(2)


def test_an_argument_encoder_from_descriptors(gpu):
    descriptors = [Metal.MTLArgumentDescriptor.argumentDescriptor() for _ in range(3)]
    kinds = [Metal.MTLDataTypeChar, Metal.MTLDataTypePointer, Metal.MTLDataTypeFloat3]
    for index, (descriptor, kind) in enumerate(zip(descriptors, kinds, strict=True)):
        descriptor.setIndex_(index)
        descriptor.setDataType_(kind)
    filler = gpu.newArgumentEncoderWithArguments_(descriptors)
    assert (filler.encodedLength(), filler.alignment()) == (32, 16)
    with pytest.raises(am.ArgumentError, match="no argument buffer is set"):
        filler.setBuffer_offset_atIndex_(None, 0, 1)


def test_reflection(gpu, function):
    pipeline, _ = gpu.newComputePipelineStateWithFunction_error_(function, None)
    arguments, idle = pipeline.reflection().bindings()
    assert (arguments.name(), arguments.bufferDataSize(), arguments.isUsed()) == ("a", 24, True)
    assert arguments.access() == Metal.MTLBindingAccessReadOnly
    assert (idle.index(), idle.bufferDataType()) == (3, Metal.MTLDataTypeFloat2)


def test_buffers_of_a_placement_heap_share_their_bytes(gpu):
    heap = heap_of(gpu, Metal.MTLHeapTypePlacement)
    whole = heap.newBufferWithLength_options_offset_(1024, 0, 0)
    part = heap.newBufferWithLength_options_offset_(8, 0, 256)
    ints(part)[1] = 9
    assert (ints(whole)[65], part.heapOffset(), part.heap()) == (9, 256, heap)
    assert heap.newBufferWithLength_options_offset_(512, 0, 768) is None


def test_an_aliasable_texture_gives_its_room_back(gpu):
    shape = Metal.MTLTextureDescriptor.texture2DDescriptorWithPixelFormat_width_height_mipmapped_(
        Metal.MTLPixelFormatRGBA8Unorm, 16, 16, False
    )
    assert gpu.heapTextureSizeAndAlignWithDescriptor_(shape) == (1024, 256)
    heap = heap_of(gpu, Metal.MTLHeapTypeAutomatic)
    first = heap.newTextureWithDescriptor_(shape)
    assert heap.newTextureWithDescriptor_(shape) is None
    first.makeAliasable()
    assert first.isAliasable() and heap.newTextureWithDescriptor_(shape).width() == 16


def test_a_listener_hears_of_a_value(gpu):
    event, heard, done = gpu.newSharedEvent(), [], threading.Event()
    listener = Metal.MTLSharedEventListener.new()
    event.notifyListener_atValue_block_(listener, 2, lambda _, it: (heard.append(it), done.set()))
    event.setSignaledValue_(1)
    event.setSignaledValue_(3)
    assert done.wait(60) and heard == [3]
