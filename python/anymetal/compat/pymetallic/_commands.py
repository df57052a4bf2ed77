"""Queues, command buffers and encoders."""

from typing import TYPE_CHECKING

from .. import _dispatch, _runtime, _streams
from .._runtime import Size
from ._resources import Buffer, ComputePipelineState, MetalError

if TYPE_CHECKING:
    from ._device import Device


class CommandQueue:
    """All queues of a device are one, since the package's own functions each make a new queue."""

    def __init__(self, device: "Device") -> None:
        self.device = device

    def make_command_buffer(self) -> "CommandBuffer":
        return CommandBuffer(self)


class CommandBuffer:
    def __init__(self, command_queue: CommandQueue) -> None:
        self.command_queue = command_queue
        with _runtime.errors_as(MetalError):
            self._native = _streams.stream(command_queue.device._native).queue.command_buffer()

    def make_compute_command_encoder(self) -> "ComputeCommandEncoder":
        return ComputeCommandEncoder(self)

    compute_command_encoder = make_compute_command_encoder

    def make_blit_command_encoder(self) -> "BlitCommandEncoder":
        return BlitCommandEncoder(self)

    def commit(self) -> None:
        with _runtime.errors_as(MetalError):
            self._native.commit()

    def wait_until_completed(self) -> None:
        with _runtime.errors_as(MetalError):
            _runtime.wait(self._native)

    def get_status(self) -> int:
        """1 once it has completed, 0 while it runs, and -1 before its commit or after an error."""
        if not self._native.done:
            return -1 if self._native.status == "not_committed" else 0
        try:
            self.wait_until_completed()
        except MetalError:
            return -1
        return 1


class ComputeCommandEncoder:
    def __init__(self, command_buffer: CommandBuffer) -> None:
        self.command_buffer = command_buffer
        with _runtime.errors_as(MetalError):
            self._encoder = _dispatch.Encoder(command_buffer._native)

    def set_compute_pipeline_state(self, pipeline: ComputePipelineState) -> None:
        with _runtime.errors_as(MetalError):
            self._encoder.native.set_kernel(pipeline._pipeline)

    def set_buffer(self, buffer: Buffer, offset: int, index: int) -> None:
        with _runtime.errors_as(MetalError):
            self._encoder.set_buffer(index, buffer._native, offset)

    def set_threadgroup_memory_length(self, length: int, index: int) -> None:
        with _runtime.errors_as(MetalError):
            self._encoder.native.set_threadgroup_memory(index, length)

    def dispatch_threads(self, threads_per_grid: Size, threads_per_threadgroup: Size) -> None:
        with _runtime.errors_as(MetalError):
            self._encoder.dispatch_threads(threads_per_grid, threads_per_threadgroup)

    def dispatch_threadgroups(self, groups: Size, threads_per_threadgroup: Size) -> None:
        with _runtime.errors_as(MetalError):
            self._encoder.dispatch_groups(groups, threads_per_threadgroup)

    def end_encoding(self) -> None:
        self._encoder.native.end()

    def commit(self) -> None:
        self.command_buffer.commit()

    def wait_until_completed(self) -> None:
        self.command_buffer.wait_until_completed()


class BlitCommandEncoder:
    def __init__(self, command_buffer: CommandBuffer) -> None:
        self.command_buffer = command_buffer

    def copy_from_buffer(
        self,
        source_buffer: Buffer,
        source_offset: int,
        dest_buffer: Buffer,
        dest_offset: int,
        size: int,
    ) -> None:
        with _runtime.errors_as(MetalError), self.command_buffer._native._lenient_blit() as blit:
            blit.copy(
                source_buffer._native._byte_range(source_offset, size),
                dest_buffer._native._byte_range(dest_offset, size),
            )

    def end_encoding(self) -> None:
        """Each copy was encoded by itself."""
