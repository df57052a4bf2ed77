"""Encodes dispatches as leniently as Apple's hardware: an unbound buffer is only a warning."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from .. import ArgumentError, Buffer, CommandBuffer, Device, Kernel, Sampler, Texture
from ._runtime import KernelWarning, Size, warn

_MAX_INLINE_BYTES = 4096
"""Metal's stated limit for bytes that are bound without a buffer. Apple silicon takes more."""


class Pipeline:
    """A kernel, with the facts that each dispatch needs."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.max_threads = kernel.max_threads_per_group
        self.execution_width = kernel.execution_width
        self.required = {
            (parameter.kind, parameter.index): parameter.name
            for parameter in kernel.parameters
            if parameter.kind != "threadgroup" and not parameter.optional
        }


class Encoder:
    """A compute encoder that takes sizes as C would, and runs kernels with unbound buffers."""

    def __init__(self, device: Device, commands: CommandBuffer) -> None:
        self.native = commands.compute()
        self._device = device
        self._pipeline: Pipeline | None = None
        self._bound: set[tuple[str, int]] = set()

    def set_pipeline(self, pipeline: Pipeline) -> None:
        self.native.set_kernel(pipeline.kernel)
        self._pipeline = pipeline

    def set_buffer(self, index: int, buffer: Buffer | None, offset: int = 0) -> None:
        if buffer is not None:
            self.native.set_buffer(index, buffer, offset)
        self._note("buffer", index, buffer)

    def set_texture(self, index: int, texture: Texture | None) -> None:
        if texture is not None:
            self.native.set_texture(index, texture)
        self._note("texture", index, texture)

    def set_sampler(self, index: int, sampler: Sampler | None) -> None:
        if sampler is not None:
            self.native.set_sampler(index, sampler)
        self._note("sampler", index, sampler)

    def set_bytes(self, index: int, data: NDArray[np.uint8]) -> None:
        if data.size > _MAX_INLINE_BYTES:
            self.native.set_buffer(index, self._device.array(data))
        else:
            self.native.set_bytes(index, data.tobytes())
        self._note("buffer", index, data)

    def dispatch_threads(self, grid: Size, group_size: Size) -> None:
        self._bind_the_rest()
        self.native.dispatch_threads(_whole(grid), _whole(group_size))

    def dispatch_groups(self, groups: Size, group_size: Size) -> None:
        self._bind_the_rest()
        self.native.dispatch_groups(_whole(groups), _whole(group_size))

    def dispatch_indirect(self, counts: Buffer, offset: int, group_size: Size) -> None:
        self._bind_the_rest()
        self.native.dispatch_indirect(counts, _whole(group_size), offset=offset)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.native.end()

    def _note(self, kind: str, index: int, argument: object) -> None:
        (self._bound.discard if argument is None else self._bound.add)((kind, index))

    def _bind_the_rest(self) -> None:
        """Metal needs no buffer for a parameter that the kernel does not reach."""
        if self._pipeline is None:
            return
        kernel, required = self._pipeline.kernel, self._pipeline.required
        for kind, index in required.keys() - self._bound:
            problem = (
                f"no {kind} is bound at index {index} for `{required[kind, index]}` of kernel "
                f"`{kernel.name}`"
            )
            if kind != "buffer":
                raise ArgumentError(problem)
            warn(f"{problem}, so it gets an empty one", KernelWarning)
            self.native.set_buffer(index, self._device.zeros(0, np.uint8))


def _whole(size: Size) -> list[int]:
    return [int(length) for length in size]
