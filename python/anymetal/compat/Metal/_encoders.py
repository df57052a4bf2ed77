"""The compute and blit encoders."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ... import ArgumentError, Buffer
from .. import _blits, _runtime
from .._objects import Copyable, accessors
from .._runtime import Size
from ._library import MTLComputePipelineState
from ._resources import DeviceObject, MTLBuffer, MTLFence, expect

if TYPE_CHECKING:
    from ._commands import MTLCommandBuffer


class MTLComputePassDescriptor(Copyable):
    dispatchType, setDispatchType_ = accessors(0)

    @classmethod
    def computePassDescriptor(cls) -> "MTLComputePassDescriptor":
        return cls()


class Debuggable(DeviceObject):
    """Takes the marks that only Xcode's debugger would show."""

    def pushDebugGroup_(self, name: str) -> None:
        pass

    def popDebugGroup(self) -> None:
        pass


class _Encoder(Debuggable):
    """Each command sees all earlier results, so fences and barriers have nothing to do."""

    def __init__(self, commands: "MTLCommandBuffer") -> None:
        super().__init__(commands.device())
        self._commands = commands

    def insertDebugSignpost_(self, name: str) -> None:
        pass

    def updateFence_(self, fence: MTLFence) -> None:
        pass

    def waitForFence_(self, fence: MTLFence) -> None:
        pass

    def _use(self, buffer: MTLBuffer) -> Buffer:
        self._commands._buffers.add(expect(buffer, MTLBuffer))
        return buffer._native


class MTLComputeCommandEncoder(_Encoder):
    def __init__(self, commands: "MTLCommandBuffer", dispatch_type: int) -> None:
        super().__init__(commands)
        self._encoder = _runtime.Encoder(self._device._native, commands._native)
        self._dispatch_type = dispatch_type
        self._bound: dict[int, MTLBuffer | None] = {}

    def dispatchType(self) -> int:
        return self._dispatch_type

    def setComputePipelineState_(self, state: MTLComputePipelineState) -> None:
        self._encoder.set_pipeline(expect(state, MTLComputePipelineState)._pipeline)

    def setBuffer_offset_atIndex_(self, buffer: MTLBuffer | None, offset: int, index: int) -> None:
        self._encoder.set_buffer(index, None if buffer is None else self._use(buffer), offset)
        self._bound[index] = buffer

    def setBuffers_offsets_withRange_(
        self, buffers: Sequence[MTLBuffer | None], offsets: Sequence[int], indices: Sequence[int]
    ) -> None:
        first, count = indices
        for place in range(count):
            self.setBuffer_offset_atIndex_(buffers[place], offsets[place], first + place)

    def setBufferOffset_atIndex_(self, offset: int, index: int) -> None:
        if (buffer := self._bound.get(index)) is None:
            raise ArgumentError(f"no buffer is bound at index {index}")
        self.setBuffer_offset_atIndex_(buffer, offset, index)

    def setBytes_length_atIndex_(self, data: object, length: int, index: int) -> None:
        self._encoder.set_bytes(index, _runtime.pointed_at(data, length))
        self._bound[index] = None

    def setThreadgroupMemoryLength_atIndex_(self, length: int, index: int) -> None:
        self._encoder.native.set_threadgroup_memory(index, length)

    def dispatchThreads_threadsPerThreadgroup_(self, grid: Size, group_size: Size) -> None:
        self._encoder.dispatch_threads(grid, group_size)

    def dispatchThreadgroups_threadsPerThreadgroup_(self, groups: Size, group_size: Size) -> None:
        self._encoder.dispatch_groups(groups, group_size)

    def dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(
        self, counts: MTLBuffer, offset: int, group_size: Size
    ) -> None:
        self._encoder.dispatch_indirect(self._use(counts), offset, group_size)

    def memoryBarrierWithScope_(self, scope: int) -> None:
        pass

    def memoryBarrierWithResources_count_(self, buffers: Sequence[MTLBuffer], count: int) -> None:
        pass

    def useResource_usage_(self, buffer: MTLBuffer, usage: int) -> None:
        """Every buffer is always resident."""

    def useResources_count_usage_(
        self, buffers: Sequence[MTLBuffer], count: int, usage: int
    ) -> None:
        """Every buffer is always resident."""

    def useHeap_(self, heap: object) -> None:
        """Every buffer is always resident."""

    def endEncoding(self) -> None:
        self._encoder.native.end()


class MTLBlitCommandEncoder(_Encoder):
    def copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_(
        self,
        source: MTLBuffer,
        source_offset: int,
        destination: MTLBuffer,
        destination_offset: int,
        size: int,
    ) -> None:
        origin, target = self._use(source), self._use(destination)
        _blits.copy(self._commands._native, origin, source_offset, target, destination_offset, size)

    def fillBuffer_range_value_(self, buffer: MTLBuffer, range: Sequence[int], value: int) -> None:
        offset, size = range
        _blits.fill(self._commands._native, self._use(buffer), offset, size, value)

    def synchronizeResource_(self, buffer: MTLBuffer) -> None:
        """Managed storage needs no synchronising."""
        expect(buffer, MTLBuffer)

    def endEncoding(self) -> None:
        """Each copy and fill was encoded by itself."""
