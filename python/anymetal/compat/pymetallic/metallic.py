"""The package's classes, and its functions on buffers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._commands import BlitCommandEncoder as BlitCommandEncoder
from ._commands import CommandBuffer as CommandBuffer
from ._commands import CommandQueue as CommandQueue
from ._commands import ComputeCommandEncoder as ComputeCommandEncoder
from ._device import Device as Device
from ._kernel import Kernel as Kernel
from ._kernel import kernel_cache as kernel_cache
from ._kernel import launch
from ._resources import Buffer as Buffer
from ._resources import ComputePipelineState as ComputePipelineState
from ._resources import Function as Function
from ._resources import Library as Library
from ._resources import MetalError as MetalError
from .kernels import DEMO_KERNELS, HELPER_KERNELS


def async_buffer_from_numpy(
    device: Device,
    array: ArrayLike,
    command_buffer: CommandBuffer,
    storage_mode: int = Buffer.STORAGE_PRIVATE,
) -> Buffer:
    """A buffer that gets a copy of `array` once `command_buffer` has run. The caller commits it."""
    staging = Buffer.from_numpy(device, array)
    buffer = Buffer(device, staging.size, storage_mode)
    encoder = command_buffer.make_blit_command_encoder()
    encoder.copy_from_buffer(staging, 0, buffer, 0, staging.size)
    encoder.end_encoding()
    return buffer


def read_scalar(queue: object, buffer: Buffer, dtype: DTypeLike, i: int | None = None) -> Any:
    return buffer._element(dtype, i)


def fill_u32(device: Device, buffer: Buffer, value: int, count_u32: int | None = None) -> None:
    """Sets the first `count_u32` words, or all."""
    count = buffer.size // 4 if count_u32 is None else count_u32
    arguments = buffer, np.array([count, value], np.uint32)
    launch(device, HELPER_KERNELS, "fill_u32", (count, 1, 1), arguments)


def scalar_add(device: Device, buffer: Buffer, scalar: float, count: int | None = None) -> None:
    """Adds to the first `count` floats, or to all."""
    _update("scalar_add_f32", device, buffer, scalar, count)


def scalar_multiply(
    device: Device, buffer: Buffer, scalar: float, count: int | None = None
) -> None:
    """Multiplies the first `count` floats, or all."""
    _update("scalar_multiply_f32", device, buffer, scalar, count)


def _update(name: str, device: Device, buffer: Buffer, scalar: float, count: int | None) -> None:
    count = buffer.size // 4 if count is None else count
    arguments = buffer, np.float32(scalar), np.uint32(count)
    launch(device, HELPER_KERNELS, name, (count, 1, 1), arguments)


def run_simple_compute_example() -> None:
    """Adds two vectors on the default device, and raises MetalError if the sum is wrong."""
    device = Device.get_default_device()
    a, b = np.random.default_rng(0).random((2, 256), np.float32)
    total = device.make_buffer(a.nbytes)
    launch(device, DEMO_KERNELS, "vector_add", (a.size, 1, 1), (a, b, total))
    if not np.array_equal(total.to_numpy(np.float32), a + b):
        raise MetalError(f"two vectors were added wrongly on {device.name}")
    print("Simple compute example succeeded on:", device.name)
