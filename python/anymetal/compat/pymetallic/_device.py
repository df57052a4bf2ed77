"""Devices, with a shortcut to each thing that they make."""

from typing import Any, Self

from numpy.typing import ArrayLike, DTypeLike

from ... import Device as _Device
from .. import _runtime
from ._commands import CommandBuffer, CommandQueue, ComputeCommandEncoder
from ._kernel import Kernel
from ._resources import Buffer, ComputePipelineState, Function, Library, MetalError


class Device:
    STORAGE_SHARED = Buffer.STORAGE_SHARED

    def __init__(self, device_ptr: _Device) -> None:
        self._native = device_ptr

    @classmethod
    def get_default_device(cls) -> Self:
        with _runtime.errors_as(MetalError, "No Metal devices available: "):
            return cls(_runtime.default_device())

    @classmethod
    def get_all_devices(cls) -> list[Self]:
        with _runtime.errors_as(MetalError, "No Metal devices available: "):
            return [cls(device) for device in _runtime.all_devices()]

    @property
    def name(self) -> str:
        return self._native.name

    def supports_shader_barycentric_coordinates(self) -> bool:
        return False

    def make_buffer(self, size: int, storage_mode: int | None = None) -> Buffer:
        return Buffer(self, size, storage_mode or self.STORAGE_SHARED)

    def make_buffer_from_numpy(self, array: ArrayLike, storage_mode: int | None = None) -> Buffer:
        return Buffer.from_numpy(self, array, storage_mode or self.STORAGE_SHARED)

    def read_scalar(self, buffer: Buffer, dtype: DTypeLike, i: int | None) -> Any:
        return buffer._element(dtype, i)

    def make_library(self, source: str) -> Library:
        return Library(self, source)

    def make_compute_pipeline_state(self, fun: Function) -> ComputePipelineState:
        return ComputePipelineState(self, fun)

    def make_kernel(self, source: str, func: str) -> Kernel:
        return Kernel(self, source, func)

    def make_command_queue(self) -> CommandQueue:
        return CommandQueue(self)

    @property
    def command_queue(self) -> CommandQueue:
        return self.make_command_queue()

    @property
    def command_buffer(self) -> CommandBuffer:
        """A new one each time."""
        return self.command_queue.make_command_buffer()

    @property
    def command_encoder(self) -> ComputeCommandEncoder:
        """A new one each time, on a new command buffer."""
        return self.command_buffer.make_compute_command_encoder()
