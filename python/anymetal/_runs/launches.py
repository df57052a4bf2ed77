"""Counts a process's launches in a mapped file, which costs a launch no system call."""

import functools
import mmap
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._errors import KernelError
from .._native import ComputeEncoder, Kernel

_SUFFIX = ".launches"
_LAUNCHERS = {
    Kernel: ["__call__", "submit"],
    ComputeEncoder: ["dispatch_threads", "dispatch_groups", "dispatch_indirect"],
}

_folder: Path | None = None
_counter = memoryview(bytearray(8)).cast("Q")


def count_in(folder: Path) -> None:
    global _folder
    if _folder is None:
        for kind, names in _LAUNCHERS.items():
            for name in names:
                setattr(kind, name, _counted(getattr(kind, name)))
        os.register_at_fork(after_in_child=_open_counter)
    _folder = folder
    _open_counter()


def total(folder: Path) -> int:
    counts = (path.read_bytes() for path in folder.rglob(f"*{_SUFFIX}"))
    return sum(int.from_bytes(count, sys.byteorder) for count in counts)


def _open_counter() -> None:
    global _counter
    try:
        descriptor, _ = tempfile.mkstemp(_SUFFIX, dir=_folder)
    except OSError:  # This process has outlived the run.
        return
    with open(descriptor, "r+b", buffering=0) as file:
        file.write(bytes(8))
        _counter = memoryview(mmap.mmap(descriptor, 8)).cast("Q")


def _counted(launch: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(launch)
    def counted(*arguments: object, **keywords: object) -> Any:
        try:
            result = launch(*arguments, **keywords)
        except KernelError:  # After any other error, nothing has run.
            _counter[0] += 1
            raise
        _counter[0] += 1
        return result

    return counted
