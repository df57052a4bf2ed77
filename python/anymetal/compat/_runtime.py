"""What the drop-in modules share: anymetal's command model, as lenient as Apple's hardware.

A stray write and an unbound buffer are errors elsewhere in anymetal. Here they are warnings.
"""

import collections
import contextlib
import functools
import inspect
import operator
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsInt

import numpy as np
from numpy.typing import NDArray

from .. import (
    ArgumentError,
    Buffer,
    CommandBuffer,
    Device,
    Error,
    Kernel,
    KernelError,
    Sampler,
    Texture,
    device,
    devices,
)
from .._defaults import Storage
from .objc import varlist

Size = Sequence[SupportsInt]

STORAGES: tuple[Storage, ...] = ("shared", "managed", "private")
"""In the order of Metal's storage modes."""

_MAX_INLINE_BYTES = 4096
"""Metal's stated limit for bytes that are bound without a buffer. Apple silicon takes more."""


class KernelWarning(RuntimeWarning):
    """A kernel did something that Apple's hardware lets pass, and whose result is undefined."""

    __module__ = "anymetal.compat"


def default_device() -> Device:
    return device()


def all_devices() -> list[Device]:
    """The default comes first, since programs often take the first. They do not expect `check`."""
    default = default_device()
    return [default, *(other for other in devices() if other != default and other.id != "check")]


@contextlib.contextmanager
def raising(kind: type[Exception], context: str = "") -> Iterator[None]:
    """Turns anymetal's errors into a replaced package's own."""
    try:
        yield
    except Error as error:
        raise kind(f"{context}{error}") from None


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warns at the line of the user's program that led here."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


_PLUMBING = ("anymetal.", "contextlib")

_stray_write_warning = threading.Lock()
"""Taken for good by the first warning."""


@contextlib.contextmanager
def _excusing_stray_writes() -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        if "was dropped" not in str(error):
            raise
        if _stray_write_warning.acquire(blocking=False):
            warn(f"{error}. No later one is reported", KernelWarning)


def wait(commands: CommandBuffer) -> None:
    """Waits for a command buffer, and raises any error but a stray write."""
    with _excusing_stray_writes():
        commands.wait()


def view(resource: Buffer | Texture) -> NDArray[Any]:
    """A buffer's memory, or a copy of a texture's, once the work that uses it is done."""
    while True:  # Each failure of that work is raised once.
        with _excusing_stray_writes():
            return resource.numpy()


def as_bytes(data: Any) -> NDArray[np.uint8]:
    """The memory of a contiguous object with the buffer protocol."""
    return np.frombuffer(data, np.uint8)


def pointed_at(data: object, length: int) -> NDArray[np.uint8]:
    """What PyObjC passes for a pointer and a length, without a copy."""
    memory = as_bytes(data.as_buffer(length) if isinstance(data, varlist) else data)
    if not 0 <= length <= memory.size:
        raise ValueError(f"the length is {length}, but the data has {memory.size} bytes")
    return memory[:length]


def part(buffer: Buffer, offset: int, length: int) -> Buffer:
    """A range of a buffer of bytes. Unlike a slice, it is never cut to fit."""
    offset, length = operator.index(offset), operator.index(length)
    if not 0 <= offset <= offset + length <= buffer.nbytes:
        raise ArgumentError(
            f"{length} bytes at offset {offset} are not within the buffer's {buffer.nbytes}"
        )
    return buffer[offset : offset + length]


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


class Stream:
    """One queue for all work on a device, so that it keeps its order."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.queue = device.command_queue()
        self._unfinished: collections.deque[CommandBuffer] = collections.deque()
        self._lock = threading.RLock()

    def launch(
        self,
        pipeline: Pipeline,
        buffers: Sequence[Buffer | None],
        grid: Size,
        group_size: Size,
    ) -> CommandBuffer:
        """Starts a kernel on `grid` threads. A buffer's place in the list is its index.

        The error of a launch that nobody waited for is raised by a later one.
        """
        commands = self.queue.command_buffer()
        with Encoder(self._device, commands) as encoder:
            encoder.set_pipeline(pipeline)
            for index, buffer in enumerate(buffers):
                encoder.set_buffer(index, buffer)
            encoder.dispatch_threads(grid, group_size)
        with self._lock:
            while self._unfinished and self._unfinished[0].done:
                wait(self._unfinished.popleft())
            commands.commit()
            self._unfinished.append(commands)
        return commands

    def wait(self, commands: CommandBuffer) -> None:
        """Waits for one launch, whose error is then not raised again."""
        with self._lock, contextlib.suppress(ValueError):
            self._unfinished.remove(commands)
        wait(commands)

    def finish(self) -> None:
        """Waits for every launch so far."""
        with self._lock:
            while self._unfinished:
                wait(self._unfinished.popleft())


@functools.cache
def stream(device: Device) -> Stream:
    return Stream(device)
