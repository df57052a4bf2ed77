"""The `metalcompute` package."""

import dataclasses
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex, SupportsInt

import numpy as np
from numpy.typing import NDArray

from .. import Buffer as _Buffer
from .. import CommandBuffer as _CommandBuffer
from .. import _native
from . import _bytes, _dispatch, _runtime, _streams

__all__ = ["Device", "compile", "error", "get_devices", "init", "release", "rerun", "run"]


class error(Exception):
    __module__ = "metalcompute"


class metalcompute_device(NamedTuple):
    deviceName: str
    recommendedWorkingSetSize: int
    maxTransferRate: int
    hasUnifiedMemory: bool


def get_devices() -> tuple[metalcompute_device, ...]:
    with _runtime.errors_as(error):
        return tuple(
            metalcompute_device(each.name, each.limits.max_buffer_length, 0, each.unified_memory)
            for each in _runtime.all_devices()
        )


class Device:
    """The device at a place in `get_devices()`, or the default for a negative one."""

    def __init__(self, index: int = -1) -> None:
        with _runtime.errors_as(error, "Cannot create device: "):
            devices = _runtime.all_devices() if index > 0 else [_runtime.default_device()]
        if index >= len(devices):
            raise error("Cannot create device")
        self._native = devices[max(index, 0)]

    def kernel(self, source: str) -> "Kernel":
        return Kernel(self, source)

    def buffer(self, length_or_data: object) -> "Buffer":
        return Buffer(self, length_or_data)

    def __str__(self) -> str:
        return f"metalcompute.Device({self._native.name})"


class Kernel:
    """Compiled source, which may hold several functions."""

    def __init__(self, device: Device, source: str) -> None:
        self._device = device
        with _runtime.errors_as(error):
            self._native = device._native.compile(source, language_version="2.3")

    def function(self, name: str) -> "Function":
        return Function(self, name)

    def __str__(self) -> str:
        return "metalcompute.Kernel"


class Function:
    def __init__(self, kernel: Kernel, name: str) -> None:
        if name not in kernel._native:
            raise error("Function not found")
        self._device = kernel._device
        with _runtime.errors_as(error):
            self._pipeline = _dispatch.build(kernel._native[name])

    def __call__(self, *count_and_buffers: Any) -> "Run":
        """Starts `count` threads, and as many more as fill the last threadgroup."""
        if len(count_and_buffers) < 2:
            raise error("Buffer not found")
        count, *arguments = count_and_buffers
        if not isinstance(count, SupportsIndex | SupportsInt | SupportsFloat):
            raise error("First argument should be an integer kernel count")
        return Run(self._device, self._launch(count, arguments))

    def __str__(self) -> str:
        return "metalcompute.Function"

    def _launch(self, count: Any, arguments: list[object]) -> _CommandBuffer:
        buffers = [
            (each if isinstance(each, Buffer) else Buffer(self._device, each))._native
            for each in arguments
        ]
        group = self._pipeline.max_threads_per_group
        threads = int(count) + -int(count) % group
        with _runtime.errors_as(error):
            stream = _streams.stream(self._device._native)
            return stream.launch(self._pipeline, buffers, [threads], [group])


class Run:
    """A launch in progress. Dropping it waits for the launch."""

    def __init__(self, device: Device, commands: _CommandBuffer) -> None:
        self._stream = _streams.stream(device._native)
        self._commands = commands

    def __del__(self) -> None:
        with _runtime.errors_as(error):
            self._stream.wait(self._commands)

    def __str__(self) -> str:
        return "metalcompute.Run"


class Buffer(_native._Exporter):
    """Zeros of a given length, or a copy of some data. Its bytes are reached by `memoryview`."""

    _native: _Buffer

    def __init__(self, device: Device, length_or_data: Any) -> None:
        with _runtime.errors_as(error, "Could not make buffer: "):
            if (data := _bytes_of(length_or_data)) is not None:
                self._native = device._native.array(data)
            elif isinstance(length_or_data, SupportsInt) and np.ndim(length_or_data) == 0:  # type: ignore[arg-type]
                self._native = device._native.zeros(int(length_or_data), np.uint8)
            else:
                raise error("Unsupported input format")
        if self._native.nbytes == 0:
            raise error("Could not make buffer")

    def __str__(self) -> str:
        return f"metalcompute.Buffer(length={self._native.nbytes})"

    def _memory(self) -> NDArray[Any]:
        with _runtime.errors_as(error):
            return _runtime.view(self._native)


def _bytes_of(data: object) -> NDArray[np.uint8] | None:
    try:
        return _bytes.as_bytes(data)
    except (TypeError, ValueError, BufferError):
        return None


@dataclasses.dataclass
class _Session:
    """What the functions of the first version of the package remember."""

    device: Device | None = None
    function: Function | None = None
    buffers: tuple[Buffer, Buffer] | None = None


_session = _Session()


def init(index: int = -1) -> None:
    global _session
    _session = _Session(Device(index))


def release() -> None:
    global _session
    _session = _Session()


def compile(source: str, name: str) -> None:
    if _session.device is None:
        raise error("Not ready to compile")
    kernel = _session.device.kernel(source)
    if name not in kernel._native:
        raise error("Failed to find function")
    _session.function, _session.buffers = kernel.function(name), None


def run(input: object, output: object, count: int) -> None:
    """Runs the compiled function on a copy of `input` and on zeros, which then fill `output`."""
    source, destination = _elements(input, "input"), _elements(output, "output")
    if destination.readonly:
        raise error("Unsupported output format")
    if _session.device is None or _session.function is None:
        raise error("Not ready to compute")
    _session.buffers = _session.device.buffer(source), _session.device.buffer(destination.nbytes)
    rerun(count)
    _bytes.as_bytes(destination)[:] = _session.buffers[1]._memory()


def rerun(count: int) -> None:
    """Runs it again on the buffers of the last `run`, and copies nothing back."""
    if _session.device is None or _session.function is None or _session.buffers is None:
        raise error("Not ready to run")
    commands = _session.function._launch(count, list(_session.buffers))
    with _runtime.errors_as(error):
        _streams.stream(_session.device._native).wait(commands)


def _elements(data: Any, role: str) -> memoryview:
    try:
        memory = memoryview(data)
    except (TypeError, ValueError):
        raise error(f"Unsupported {role} format") from None
    if memory.format not in ("f", "B") or not memory.c_contiguous:
        raise error(f"Unsupported {role} format")
    return memory
