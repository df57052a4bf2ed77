"""`torch.mps`, `torch.backends.mps` and the other names by which a program asks about the device.

All work is done when its call returns, so there is nothing to wait for.
"""

import functools
import os
import time
from typing import Any

import torch

from .. import _frameworks, _runtime
from . import placement


class Event:
    def __init__(self, enable_timing: bool = False) -> None:
        self._is_timed = enable_timing
        self._seconds: float | None = None

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        """Its work is done."""

    synchronize = wait

    def elapsed_time(self, end_event: "Event") -> float:
        start, end = self._seconds, end_event._seconds
        if start is None or end is None or not (self._is_timed and end_event._is_timed):
            raise RuntimeError("both events must be made with enable_timing=True, and recorded")
        return (end - start) * 1000


def install() -> None:
    _replace(
        torch.backends.mps,
        is_built=lambda: True,
        is_available=lambda: True,
        is_macos_or_newer=lambda major, minor: major <= 26,
        is_macos13_or_newer=lambda minor=0: True,
        get_name=lambda: _runtime.default_device().name,
    )
    # The CPU's generator makes all random numbers.
    _replace(
        torch.mps,
        device_count=lambda: 1,
        synchronize=_nothing,
        empty_cache=_nothing,
        set_per_process_memory_fraction=_nothing,
        current_allocated_memory=placement.allocated_bytes,
        driver_allocated_memory=placement.allocated_bytes,
        recommended_max_memory=lambda: _runtime.default_device().limits.max_buffer_length,
        _get_default_mps_generator=lambda: torch.default_generator,
        manual_seed=lambda seed: _nothing(torch.default_generator.manual_seed(int(seed))),
        Event=Event,
    )
    _replace(torch.mps.event, Event=Event)
    _replace(torch.mps.profiler, start=_nothing, stop=_nothing)
    if hasattr(torch, "accelerator") and not torch.cuda.is_available():
        _replace(
            torch.accelerator,
            is_available=lambda: True,
            device_count=lambda: 1,
            current_accelerator=lambda check_available=False: torch.device("mps"),
            current_device_index=lambda: 0,
            current_stream=lambda device=None: torch.Stream(device="cpu"),
            synchronize=_nothing,
            empty_cache=_nothing,
            memory_allocated=lambda device_index=None: placement.allocated_bytes(),
        )
    torch.UntypedStorage.mps = lambda storage: placement.mark_memory(storage.clone())
    torch.Generator = _frameworks.stand_in_class(torch.Generator, _on_cpu(torch.Generator))
    _autocast_on_cpu()
    # A compiled function would be made for the CPU's tensors, and never ask for their marks.
    os.environ["TORCHDYNAMO_DISABLE"] = "1"


def _replace(module: Any, **replacements: Any) -> None:
    """A name that this version of PyTorch lacks stays absent, and a cached function stays one."""
    for name, replacement in replacements.items():
        if hasattr(module, name):
            is_cached = hasattr(getattr(module, name), "cache_clear")
            setattr(module, name, functools.cache(replacement) if is_cached else replacement)


def _nothing(*arguments: object, **keywords: object) -> None:
    pass


def _on_cpu(make: Any) -> Any:
    return lambda device="cpu": make("cpu" if placement.names_mps(device) else device)


def _autocast_on_cpu() -> None:
    initialize = torch.autocast.__init__

    @functools.wraps(initialize)
    def on_cpu(self: Any, device_type: str, dtype: Any = None, *rest: Any, **keywords: Any) -> None:
        if device_type == "mps":
            device_type, dtype = "cpu", dtype or torch.float16
        initialize(self, device_type, dtype, *rest, **keywords)

    torch.autocast.__init__ = on_cpu
