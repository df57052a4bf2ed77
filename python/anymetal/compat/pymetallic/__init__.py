"""The `pymetallic` package."""

from .metallic import (
    BlitCommandEncoder,
    Buffer,
    CommandBuffer,
    CommandQueue,
    ComputeCommandEncoder,
    ComputePipelineState,
    Device,
    Function,
    Kernel,
    Library,
    MetalError,
    async_buffer_from_numpy,
    run_simple_compute_example,
    scalar_add,
    scalar_multiply,
)

__all__ = [
    "BlitCommandEncoder",
    "Buffer",
    "CommandBuffer",
    "CommandQueue",
    "ComputeCommandEncoder",
    "ComputePipelineState",
    "Device",
    "Function",
    "Kernel",
    "Library",
    "MetalError",
    "async_buffer_from_numpy",
    "get_default_device",
    "run_simple_compute_example",
    "scalar_add",
    "scalar_multiply",
]


def get_default_device() -> Device:
    return Device.get_default_device()
