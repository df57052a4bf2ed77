"""Gives a build of MLX that has no GPU one that passes its programs' checks.

To MLX's own operations, this GPU is the CPU. To Python it is another device, so a program that
compares its kernels on `mx.gpu` with its fallback on `mx.cpu` runs both.
"""

import functools
import pkgutil
import threading
from collections.abc import Callable
from typing import Any

from . import _frameworks, _runtime


def install(core: Any) -> None:
    gpu = _make_gpu(core)
    _add_queries(core, gpu)
    _Defaults(core, gpu).install()


def device_info() -> dict[str, str | int]:
    device = _runtime.default_device()
    memory = device.limits.max_buffer_length
    return {
        "device_name": device.name,
        # Programs choose kernels by this. Our devices have the limits and features of an M3.
        "architecture": "applegpu_g15g",
        "max_buffer_length": memory,
        "max_recommended_working_set_size": memory,
        "memory_size": memory,
        "resource_limit": 499_000,
    }


def _make_gpu(core: Any) -> Any:
    real_device, real_type, real_gpu = core.Device, core.DeviceType, core.gpu

    class Gpu(real_device):  # type: ignore[misc, valid-type]
        name, value = real_gpu.name, real_gpu.value

        def __init__(self, text: str) -> None:
            super().__init__(core.cpu)
            self._text = text

        @property
        def type(self) -> Any:
            return kind

        def __eq__(self, other: object) -> bool:
            return isinstance(other, Gpu) or other is real_gpu

        def __ne__(self, other: object) -> bool:
            return not self == other

        def __hash__(self) -> int:
            return hash(real_gpu)

        def __repr__(self) -> str:
            return self._text

        def __reduce__(self) -> Any:
            return pkgutil.resolve_name, ("mlx.core:gpu",)

    def make_device(type: Any, index: int = 0) -> Any:
        return device if kind == type else real_device(type, index)

    kind, device = Gpu(repr(real_gpu)), Gpu(repr(real_device(real_gpu)))
    equals = real_type.__eq__
    real_type.__eq__ = lambda self, other: (
        other == self if isinstance(other, Gpu) else equals(self, other)
    )
    core.gpu = kind
    core.Device = _frameworks.stand_in_class(real_device, make_device)
    core.DeviceType = _frameworks.stand_in_class(real_type, real_type, cpu=core.cpu, gpu=kind)
    return device


def _add_queries(core: Any, gpu: Any) -> None:
    def answer_for_gpu(name: str, answer: Callable[[], object]) -> None:
        ask = getattr(core, name, None)

        def query(*arguments: object, **keywords: object) -> object:
            device = next(iter([*arguments, *keywords.values()]), None)
            is_gpu = gpu == (core.default_device() if device is None else device)
            return answer() if is_gpu or not ask else ask(*arguments, **keywords)

        if ask:
            setattr(core, name, functools.wraps(ask)(query))

    answer_for_gpu("is_available", lambda: True)
    answer_for_gpu("device_count", lambda: 1)
    answer_for_gpu("device_info", device_info)


class _Defaults:
    """The default device, which is the GPU at first, and the streams that were made for it."""

    def __init__(self, core: Any, gpu: Any) -> None:
        self._core = core
        self._gpu = self._device = gpu
        self._real = dict(vars(core))
        # A stream has no hash, and MLX gives a new object each time, but its text is unique.
        self._gpu_streams: set[str] = set()
        self._thread = threading.local()

    def install(self) -> None:
        core = self._core
        for name in "new_stream", "new_thread_local_stream", "new_thread_unsafe_stream":
            if name in self._real:
                setattr(core, name, self._noting_gpu_streams(self._real[name]))
        for name in "Stream", "ThreadLocalStream":
            if name in self._real:
                self._real[name].device = property(self._device_of)
        core.default_device = lambda: self._device
        core.set_default_device = self._set_default_device
        core.default_stream = self._default_stream
        core.stream = core.StreamContext = self._context_class()

    def _noting_gpu_streams(self, make: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def new_stream(device: Any) -> Any:
            stream = make(device)
            if self._gpu == device:
                self._gpu_streams.add(repr(stream))
            return stream

        return new_stream

    def _device_of(self, place: Any) -> Any:
        is_gpu = self._gpu == place or repr(place) in self._gpu_streams
        return self._gpu if is_gpu else self._real["default_device"]()

    def _set_default_device(self, device: Any) -> None:
        self._real["set_default_device"](device)
        self._device = self._device_of(device)

    def _default_stream(self, device: Any) -> Any:
        """MLX keeps one default for both devices, so each also has a stream to fall back on."""
        stream, wanted = self._real["default_stream"](device), self._device_of(device)
        if self._device_of(stream) == wanted:
            return stream
        spares = vars(self._thread)
        if repr(wanted) not in spares:
            spares[repr(wanted)] = self._core.new_stream(wanted)
        return spares[repr(wanted)]

    def _context_class(self) -> type:
        defaults = self

        class StreamContext:
            def __init__(self, s: Any) -> None:
                self._context, self._device = defaults._real["stream"](s), defaults._device_of(s)

            def __enter__(self) -> None:
                self._context.__enter__()
                self._before, defaults._device = defaults._device, self._device

            def __exit__(self, *exception: object) -> None:
                defaults._device = self._before
                self._context.__exit__(*exception)

        return StreamContext
