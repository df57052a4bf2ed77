"""The current shader and function, and launching them."""

import dataclasses
import itertools
import math
import os
import weakref
from collections.abc import Callable, Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ... import Error, Kernel, Library
from .. import _dispatch, _runtime, _streams
from .buffer import Buffer, element_type
from .utils import anyToNumpy


@dataclasses.dataclass(eq=False)
class MetalSize:
    width: int
    height: int
    depth: int


class Interface:
    """As in the original, a shader or function that cannot be loaded is printed, not raised."""

    def __init__(self) -> None:
        self._device = _runtime.default_device()
        self._stream = _streams.stream(self._device)
        self._library: Library | None = None
        self._pipeline: Kernel | None = None
        self._numbers = itertools.count()
        self._buffers: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()
        self.load_shader_from_string("kernel void emptyFunc() {}")
        self.set_function("emptyFunc")

    def load_shader(self, shader_path: str | os.PathLike[str]) -> None:
        self._load(lambda: self._device.load(shader_path))
        self.loaded_shader, self.shader_from_path = shader_path, True

    def load_shader_from_string(self, shader_string: str) -> None:
        self._load(lambda: self._device.compile(shader_string))
        self.loaded_shader, self.shader_from_path = shader_string, False

    def set_function(self, function_name: str) -> None:
        self.current_function, self._pipeline = function_name, None
        if self._library is None:
            print("[MetalGPU] Couldn't create function: no shader is loaded")
            return
        try:
            self._pipeline = _dispatch.build(self._library[function_name])
        except Error as error:
            print(f"[MetalGPU] Couldn't create function: {error}")

    def threadExecutionWidth(self) -> int:
        return self._pipeline.execution_width if self._pipeline else -1

    def maxThreadsPerGroup(self) -> int:
        return self._pipeline.max_threads_per_group if self._pipeline else -1

    def create_buffer(self, bufsize: int, buffer_type: object) -> Buffer:
        """A buffer of `bufsize` zeros."""
        _check_size(bufsize)
        return Buffer(self, self._device.zeros(bufsize, element_type(buffer_type)))

    def array_to_buffer(self, array: ArrayLike) -> Buffer:
        """A flat copy, in which 64-bit floats and signed integers have 32 bits."""
        given = np.ravel(array)
        stored = given.astype(anyToNumpy(given.dtype), copy=False)
        _check_size(stored.size)
        if stored.dtype.kind != "f" and stored is not given and not np.array_equal(stored, given):
            _runtime.warn(f"metalgpu stores {given.dtype} as {stored.dtype}, which changed values")
        return Buffer(self, self._device.array(stored))

    def release_buffer(self, bufnum: int) -> None:
        if (buffer := self._buffers.get(bufnum)) is not None:
            buffer.release()

    def run_function(
        self,
        received_size: SupportsIndex | MetalSize,
        buffers: Iterable[Buffer | None],
        function_name: str | None = None,
        wait_for_completion: bool = True,
    ) -> None:
        """Runs exactly that many threads. A buffer's place in the list is its index."""
        if function_name is not None:
            self.set_function(function_name)
        buffers = list(buffers)
        if not all(isinstance(buffer, Buffer | None) for buffer in buffers):
            raise TypeError("Unsupported buffer type")
        if self._pipeline is None:
            raise RuntimeError(f"[MetalGPU] Function `{self.current_function}` could not be set")
        if isinstance(received_size, SupportsIndex):
            received_size = MetalSize(received_size.__index__(), 1, 1)
        grid = received_size.width, received_size.height, received_size.depth
        memory = [None if buffer is None else buffer._memory() for buffer in buffers]
        self._stream.launch(self._pipeline, memory, grid, _group_size(self._pipeline, grid))
        if wait_for_completion:
            self._stream.finish()

    def _load(self, build: Callable[[], Library]) -> None:
        self._library = None
        try:
            self._library = build()
        except (Error, OSError) as error:
            print(error)

    def _register(self, buffer: Buffer) -> int:
        number = next(self._numbers)
        self._buffers[number] = buffer
        return number


def _check_size(size: int) -> None:
    if size <= 0:
        raise AssertionError("[MetalGPU] Buffer size must be greater than 0")


def _group_size(pipeline: Kernel, grid: tuple[int, int, int]) -> tuple[int, int, int]:
    """The original's choice, which kernels with threadgroup memory depend on."""
    if grid[1:] == (1, 1):
        return pipeline.max_threads_per_group, 1, 1
    width = min(pipeline.execution_width, pipeline.max_threads_per_group)
    rest = pipeline.max_threads_per_group // width
    height = rest if grid[2] == 1 else math.isqrt(rest)
    return width, height, rest // height
