"""PyObjC's `Metal`, `objc` and `Foundation`."""

import array
import ctypes
import gc
import struct
import threading
import weakref

import numpy as np
import pytest

import anymetal as am
from anymetal.compat import Foundation, KernelWarning, Metal, objc

from . import metal_program
from .helpers import MARKS, SOURCE, strays
from .metal_program import finish, view

pytestmark = MARKS


def test_the_device_describes_itself(program, device):
    mtl = program.device
    assert Metal.MTLCopyAllDevices()[0] is mtl is program.queue.device()
    assert (mtl.name(), mtl.registryID()) == (device.name, device.registry_id)
    assert mtl.maxThreadsPerThreadgroup() == Metal.MTLSizeMake(*device.limits.max_group_size)
    assert mtl.supportsFamily_(Metal.MTLGPUFamilyApple7)
    assert mtl.supportsFeatureSet_(Metal.MTLFeatureSet_macOS_GPUFamily2_v1)
    assert not mtl.supportsFeatureSet_(Metal.MTLFeatureSet_iOS_GPUFamily1_v1)
    gc.collect()
    before = mtl.currentAllocatedSize()
    buffer = program.buffer([1, 2])
    assert mtl.currentAllocatedSize() - before == buffer.length() == 8


def test_what_is_lacking_is_named(program):
    with pytest.raises(AttributeError, match="newRenderPipelineStateWithDescriptor:error:"):
        program.device.newRenderPipelineStateWithDescriptor_error_(None, None)
    with pytest.raises(AttributeError, match="`Metal` module does not provide `MTLViewport`"):
        Metal.MTLViewport()
    assert not program.device.respondsToSelector_("newRenderPipelineStateWithDescriptor:error:")
    assert program.device.respondsToSelector_(b"newBufferWithLength:options:")


@pytest.mark.parametrize(
    "factor", [struct.pack("f", 3), np.float32(3), ctypes.c_float(3), array.array("f", [3])]
)
def test_bytes_come_from_any_buffer(program, factor):
    values = program.buffer([1, 2], np.float32)
    finish(program.encode("scale", values, factor, threads=2))
    assert view(values, np.float32).tolist() == [3, 6]


def test_more_bytes_than_metal_promises(program):
    a, out = np.arange(2000, dtype=np.float32), program.buffer([0] * 2000)
    finish(program.encode("add", a, a, out, threads=2000))
    assert np.array_equal(view(out, np.float32), 2 * a)


def test_contents_are_live(program):
    buffer = program.device.newBufferWithLength_options_(8, Metal.MTLResourceStorageModeManaged)
    words = (ctypes.c_uint32 * 2).from_buffer(buffer.contents().as_buffer(8))
    words[1] = 5
    buffer.contents()[0:1] = b"\2"
    buffer.didModifyRange_(Foundation.NSMakeRange(0, 8))
    finish(program.encode("increment", buffer, threads=2))
    assert list(words) == [3, 6] and buffer.contents()[4] == b"\6"
    with pytest.raises(IndexError, match="9 bytes"):
        buffer.contents().as_buffer(9)


def test_a_buffer_without_a_copy(program):
    values, freed = np.zeros(4096, np.uint32), []
    buffer = program.device.newBufferWithBytesNoCopy_length_options_deallocator_(
        values, values.nbytes, 0, lambda _, length: freed.append(length)
    )
    values[0] = 8
    finish(program.encode("increment", buffer, threads=2))
    assert values[:3].tolist() == [9, 1, 0] and not freed


def test_bad_lengths(program):
    with pytest.raises(ValueError, match="length is 5, but the data has 4"):
        program.device.newBufferWithBytes_length_options_(b"1234", 5, 0)
    with pytest.warns(RuntimeWarning):
        assert program.device.newBufferWithLength_options_(1 << 60, 0) is None


def test_a_compile_error_is_returned(program):
    library, error = program.device.newLibraryWithSource_options_error_("\noops", None, None)
    assert library is None and error.code() == Metal.MTLLibraryErrorCompileFailure
    assert "oops" in error.localizedDescription() and "oops" in str(error)
    assert program.library().newFunctionWithName_("absent") is None


def test_options_and_constants(program):
    options = Metal.MTLCompileOptions.alloc().init()
    options.setPreprocessorMacros_({"TERM": Foundation.NSNumber.numberWithInt_(30), "ON": True})
    options.setLanguageVersion_(Metal.MTLLanguageVersion3_0)
    options.setFastMathEnabled_(False)
    library = program.library(
        """
        constant uint one [[function_constant(0)]];
        constant uint3 three [[function_constant(1)]];
        kernel void sum(device uint* x) { x[0] = one + three.z + TERM * ON + __METAL_VERSION__; }
        """,
        options,
    )
    values = Metal.MTLFunctionConstantValues.new()
    values.setConstantValue_type_atIndex_(struct.pack("I", 1), Metal.MTLDataTypeUInt, 0)
    values.setConstantValue_type_withName_(np.uint32([9, 9, 2]), Metal.MTLDataTypeUInt3, "three")
    values.setConstantValue_type_atIndex_(b"\1", Metal.MTLDataTypeBool, 7)
    descriptor = Metal.MTLFunctionDescriptor.functionDescriptor()
    descriptor.setName_("sum")
    descriptor.setConstantValues_(values)
    function, _ = library.newFunctionWithDescriptor_error_(descriptor, None)
    out = program.buffer([0])
    finish(program.encode(function, out))
    assert view(out).tolist() == [333]

    values.reset()
    with pytest.warns(KernelWarning, match="zero for unset function constants: `one`, `three`"):
        function, _ = library.newFunctionWithDescriptor_error_(descriptor, None)
    finish(program.encode(function, out))
    assert view(out).tolist() == [330]

    bare = library.newFunctionWithName_("sum")
    state, error = program.device.newComputePipelineStateWithFunction_error_(bare, None)
    assert state is None and "one" in error.localizedDescription()


def test_which_selectors_return_a_pair(program, tmp_path):
    mtl, descriptor = program.device, Metal.MTLComputePipelineDescriptor.new()
    library = mtl.newLibraryWithSource_options_error_(SOURCE, None, objc.NULL)[0]
    descriptor.setComputeFunction_(library.newFunctionWithName_("nothing"))
    alone = mtl.newComputePipelineStateWithDescriptor_error_(descriptor, objc.NULL)
    assert alone.threadExecutionWidth() == 32
    for error in (None, objc.NULL):
        state, problem = mtl.newComputePipelineStateWithDescriptor_error_(descriptor, error)
        assert isinstance(state, Metal.MTLComputePipelineState) and problem is None

    absent = str(tmp_path / "absent.metallib")
    _, problem = mtl.newLibraryWithURL_error_(Foundation.NSURL.fileURLWithPath_(absent), None)
    assert problem.code() == Metal.MTLLibraryErrorFileNotFound
    with pytest.warns(RuntimeWarning, match="absent.metallib"):
        assert mtl.newLibraryWithFile_error_(absent, objc.NULL) is None
    with pytest.raises(TypeError, match="MTLComputePipelineState"):
        program.queue.commandBuffer().computeCommandEncoder().setComputePipelineState_((alone, 0))


def test_threadgroups_offsets_and_indirect_counts(program):
    words, counts = program.buffer(range(8)), program.buffer([0, 1, 1, 1])
    commands, encoder = program.begin("reverse")
    encoder.setBuffers_offsets_withRange_([words], [0], Foundation.NSRange(0, 1))
    encoder.setThreadgroupMemoryLength_atIndex_(16, 0)
    encoder.dispatchThreadgroups_threadsPerThreadgroup_((1, 1, 1), Metal.MTLSize(4.0, 1, 1))
    encoder.setBufferOffset_atIndex_(16, 0)
    encoder.dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(
        counts, 4, (3, 1, 1)
    )
    encoder.endEncoding()
    finish(commands)
    assert view(words).tolist() == [3, 2, 1, 0, 6, 5, 4, 7]


@pytest.mark.parametrize(("start", "size"), [(4, 8), (1, 5), (0, 3), (3, 0)])
def test_blits_of_any_bytes_through_private_storage(program, start, size):
    source, out = program.buffer(range(16), np.uint8), program.buffer([0] * 16, np.uint8)
    private = program.device.newBufferWithLength_options_(16, Metal.MTLResourceStorageModePrivate)
    commands = program.queue.commandBuffer()
    blit = commands.blitCommandEncoder()
    blit.fillBuffer_range_value_(private, Metal.NSMakeRange(start, 16 - start), 99)
    copy = blit.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_
    copy(source, 8, private, start, size)
    copy(private, 0, out, 0, 16)
    with pytest.raises(am.ArgumentError, match="not within"):
        copy(source, 12, out, 0, 8)
    blit.endEncoding()
    finish(commands)
    expected = [0] * start + [*range(8, 8 + size)] + [99] * (16 - start - size)
    assert view(out, np.uint8).tolist() == expected and not private.contents()


def test_enqueue_reserves_a_place(program):
    digits = program.buffer([0])
    first, second = (program.encode("append_digit", digits, np.uint32(n)) for n in (1, 2))
    first.enqueue()
    second.commit()
    first.commit()
    second.waitUntilCompleted()
    assert view(digits).tolist() == [12]
    with pytest.raises(am.ArgumentError, match="already committed"):
        first.commit()


def test_handlers_and_times(program):
    seen, word = [], program.buffer([0])
    commands = program.encode("increment", word)
    commands.addScheduledHandler_(lambda _: seen.append("scheduled"))
    commands.addCompletedHandler_(lambda done: seen.append((done.status(), view(word)[0])))
    assert (commands.status(), commands.GPUEndTime()) == (0, 0)
    finish(commands)
    assert seen == ["scheduled", (Metal.MTLCommandBufferStatusCompleted, 1)]
    assert 0 < commands.GPUStartTime() <= commands.GPUEndTime()


def test_the_host_writes_while_work_waits_for_an_event(program):
    event, word = program.device.newSharedEvent(), program.buffer([0])
    commands = program.queue.commandBuffer()
    commands.encodeWaitForEvent_value_(event, 1)
    program.encode("increment", word, commands=commands)
    commands.encodeSignalEvent_value_(event, 2)
    commands.commit()
    view(word)[0] = 40
    event.setSignaledValue_(1)
    assert event.waitUntilSignaledValue_timeoutMS_(2, 600_000)
    assert view(word).tolist() == [41]


def test_threads_share_a_queue(program):
    word = program.buffer([0])
    work = [program.encode("increment", word) for _ in range(8)]
    threads = [threading.Thread(target=finish, args=[commands]) for commands in work]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert view(word).tolist() == [8]


def test_a_finished_command_buffer_keeps_no_buffer(program):
    buffer = program.buffer([0])
    commands, reference = program.encode("increment", buffer), weakref.ref(buffer)
    del buffer
    finish(commands)
    assert reference() is None


def test_a_heap_keeps_accounts(program):
    descriptor = Metal.MTLHeapDescriptor.new()
    descriptor.setSize_(program.device.heapBufferSizeAndAlignWithLength_options_(8, 0).size)
    descriptor.setStorageMode_(Metal.MTLStorageModeShared)
    heap = program.device.newHeapWithDescriptor_(descriptor)
    buffer = heap.newBufferWithLength_options_(8, 0)
    assert heap.newBufferWithLength_options_(8, 0) is None
    finish(program.encode("increment", buffer, threads=2))
    assert view(buffer).tolist() == [1, 1]
    del buffer
    assert heap.usedSize() == 0


@strays
def test_a_stray_write_warns_once(program):
    words = program.buffer([0, 0])
    with pytest.warns(KernelWarning, match="`increment` wrote out of bounds of `x`") as caught:
        finish(program.encode("increment", words, threads=3))
        finish(program.encode("increment", words, threads=4))
    assert len(caught) == 1 and view(words).tolist() == [2, 2]


@strays
def test_an_unbound_buffer_warns_and_reads_as_zeros(program):
    out = program.buffer([9], np.float32)
    with pytest.warns(KernelWarning, match="index 1 for `b`") as caught:
        finish(program.encode("add", np.float32(2), None, out))
    assert view(out, np.float32).tolist() == [2]
    assert caught[0].filename == metal_program.__file__


def test_loading_the_framework_by_hand(program):
    names = {}
    bundle = objc.loadBundle("Metal", names, bundle_path="/System/Frameworks/Metal.framework")
    objc.loadBundleFunctions(bundle, names, [("MTLCreateSystemDefaultDevice", b"@"), ("No", b"@")])
    assert names["MTLCreateSystemDefaultDevice"]() is program.device and "No" not in names
    assert names["MTLCompileOptions"] is objc.lookUpClass("MTLCompileOptions")
    with pytest.raises(objc.nosuchclass_error):
        objc.lookUpClass("NSWindow")
    with pytest.raises(ImportError, match="AppKit"):
        objc.loadBundle("AppKit", names, bundle_identifier="com.apple.AppKit")


def test_source_read_by_foundation(program, tmp_path):
    path = tmp_path / "é k.metal"
    path.write_text("kernel void a() {}\r\n", "utf-8-sig")
    read = Foundation.NSString.stringWithContentsOfFile_encoding_error_
    with objc.autorelease_pool():
        source, _ = read(str(path), Foundation.NSUTF8StringEncoding, None)
        assert program.library(source).functionNames() == ["a"]
    assert read(str(tmp_path), Foundation.NSUTF8StringEncoding, None)[0] is None


def test_a_used_buffer_is_reached_through_its_address(program):
    source = "struct Table { device uint* x; }; kernel void f(constant Table& t) { t.x[1] += 5; }"
    words = program.buffer([1, 2])
    commands, encoder = program.begin("f", source)
    encoder.setBytes_length_atIndex_(struct.pack("Q", words.gpuAddress()), 8, 0)
    encoder.useResources_count_usage_([words], 1, Metal.MTLResourceUsageWrite)
    encoder.dispatchThreads_threadsPerThreadgroup_((1, 1, 1), (1, 1, 1))
    encoder.endEncoding()
    finish(commands)
    assert view(words).tolist() == [1, 7]


def test_calls_that_only_tune_the_bridge_are_accepted(program):
    metadata = {"retval": {"already_retained": True, "type": objc._C_ID}}
    objc.registerMetaDataForSelector(b"NSObject", b"newBufferWithLength:options:", metadata)
    with pytest.raises(TypeError, match="dictionary"):
        objc.registerMetaDataForSelector(b"NSObject", b"contents", None)
    objc.recycleAutoreleasePool()
    first, second = program.buffer([1]), program.buffer([2])
    assert objc.pyobjc_id(first) == objc.pyobjc_id(first) != objc.pyobjc_id(second)
    assert first.conformsToProtocol_(objc.protocolNamed("MTLBuffer"))
    assert not first.conformsToProtocol_(objc.protocolNamed("MTLDevice"))
    with pytest.raises(objc.ProtocolError):
        objc.protocolNamed("NSWindowDelegate")
    assert objc.macos_available(13) and not objc.macos_available(26, 0)


def test_a_library_comes_with_its_warnings(program):
    options = Metal.MTLCompileOptions.new()
    source = "kernel void k(device int* x) { x[0] == 1; }"
    with pytest.warns(am.CompileWarning):
        library, error = program.device.newLibraryWithSource_options_error_(source, options, None)
    assert list(library.functionNames()) == ["k"]
    assert error.code() == Metal.MTLLibraryErrorCompileWarning
    assert "warning" in error.localizedDescription()


def test_the_newest_language(program, device):
    if device.id.startswith("metal"):
        pytest.skip("it depends on the version of macOS")
    options = Metal.MTLCompileOptions.new()
    options.setLanguageVersion_(Metal.MTLLanguageVersion4_1)
    source = 'static_assert(__METAL_VERSION__ == 410, "");'
    assert program.device.newLibraryWithSource_options_error_(source, options, None)[1] is None
