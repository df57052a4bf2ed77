"""Kernels that are compiled once and then called."""

import collections
import dataclasses
import functools
import hashlib
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ... import Device as _Device
from ... import Kernel as _Kernel
from ..._native import _is_current
from .. import _runtime, _streams
from .._runtime import Size
from ._commands import CommandQueue
from ._resources import Buffer, ComputePipelineState, Library, MetalError

if TYPE_CHECKING:
    from ._device import Device

_Settings = Mapping[str, object] | None


class _KernelCache:
    def __init__(self) -> None:
        self._pipelines: dict[tuple[_Device, str], tuple[Library, ComputePipelineState]] = {}
        self._requests: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()

    def get(
        self,
        device: "Device",
        source: str,
        func_name: str,
        constants: _Settings = None,
        options: _Settings = None,
    ) -> ComputePipelineState:
        """As in the original, `constants` and `options` tell entries apart and do nothing else."""
        settings = [sorted(map(str, (each or {}).items())) for each in (constants, options)]
        key = hashlib.sha256(repr((source, func_name, settings)).encode()).hexdigest()
        cached = self._pipelines.get((device._native, key))
        if cached is None or not _is_current(cached[0]._native):
            library = device.make_library(source)
            made = library, device.make_compute_pipeline_state(library.make_function(func_name))
            with self._lock:
                # Threads that race all get the pipeline of the first to finish.
                if self._pipelines.get((device._native, key)) is cached:
                    self._pipelines[device._native, key] = made
        with self._lock:
            self._requests[key] += 1
            return self._pipelines[device._native, key][1]

    def stats(self) -> dict[str, int]:
        """How often each entry was asked for."""
        with self._lock:
            return dict(self._requests)


kernel_cache = _KernelCache()


@dataclasses.dataclass
class Kernel:
    device: "Device"
    source: str
    func: str
    constants: _Settings = None
    options: _Settings = None

    def __post_init__(self) -> None:
        self._pso = kernel_cache.get(
            self.device, self.source, self.func, self.constants, self.options
        )

    def __call__(
        self,
        queue: CommandQueue,
        grid: Size,
        tgs: Size | None = None,
        buffers: Iterable[tuple[Buffer, int]] | None = None,
        bytes_args: Iterable[tuple[ArrayLike, int]] | None = None,
    ) -> None:
        """Runs `grid` threads and waits. Each argument is paired with its buffer index."""
        encoder = queue.make_command_buffer().make_compute_command_encoder()
        encoder.set_compute_pipeline_state(self._pso)
        for buffer, index in buffers or ():
            encoder.set_buffer(buffer, 0, index)
        for data, index in bytes_args or ():
            encoder.set_buffer(Buffer.from_numpy(self.device, data), 0, index)
        encoder.dispatch_threads(grid, _row(grid) if tgs is None else tgs)
        encoder.end_encoding()
        encoder.commit()
        encoder.wait_until_completed()


def _row(grid: Size) -> Size:
    return min(max(1, int(grid[0])), 256), 1, 1


def launch(
    device: "Device",
    source: str,
    name: str,
    grid: Size,
    arguments: Sequence[Buffer | ArrayLike | None],
    group_size: Size = (256, 1, 1),
) -> None:
    """Runs one of the package's own kernels and waits. An argument's place is its index."""
    buffers = [
        each if isinstance(each, Buffer | None) else Buffer.from_numpy(device, each)
        for each in arguments
    ]
    memory = [None if buffer is None else buffer._native for buffer in buffers]
    with _runtime.errors_as(MetalError):
        pipeline, stream = _pipeline(device._native, source, name), _streams.stream(device._native)
        stream.wait(stream.launch(pipeline, memory, grid, group_size))


@functools.cache
def _pipeline(device: _Device, source: str, name: str) -> _Kernel:
    return device.compile(source)[name]
