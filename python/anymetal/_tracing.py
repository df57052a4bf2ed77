"""The lines that one thread ran, and what it assigned on each."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _replay
from ._errors import ArgumentError
from ._listing import short_path, visible
from ._native import Kernel

_SHOWN_ELEMENTS = 8
_SOURCE_WIDTH = 64


@dataclass(frozen=True)
class Step:
    """One run of one line."""

    file: str
    line: int
    text: str
    depth: int
    """How many calls deep it is, where the kernel's own body is 0."""
    values: dict[str, Any]
    """What it assigned, by expressions such as `sum`, `v.x` or `tile[3]`."""


@dataclass(frozen=True, repr=False)
class Trace:
    """What one thread did. It prints as a listing."""

    kernel: str
    thread: tuple[int, ...]
    steps: list[Step]
    complete: bool
    """Whether the thread ended before the limit of steps."""
    error: str | None
    """What its threadgroup would have raised, such as a write out of bounds."""

    def values(self, name: str) -> list[Any]:
        """Each value that was assigned to a variable, in order."""
        return [step.values[name] for step in self.steps if name in step.values]

    def __repr__(self) -> str:
        rows, file = [f"thread {self.thread} of kernel `{self.kernel}`"], None
        sources = ["  " * step.depth + visible(step.text).strip() for step in self.steps]
        width = min(max(map(len, sources), default=0), _SOURCE_WIDTH)
        for step, source in zip(self.steps, sources, strict=True):
            if file != (file := step.file):
                rows.append(f"{short_path(file)}:")
            values = ", ".join(f"{name} = {_show(it)}" for name, it in step.values.items())
            rows.append(f"{step.line:5} | {source:{width}} | {values}".rstrip(" |"))
        if not self.complete:
            rows.append(
                f'stopped after {len(self.steps)} steps; options={{"limit": n}} allows more'
            )
        return "\n".join(rows + ([f"error: {self.error}"] if self.error else []))


def _show(value: object) -> str:
    match value:
        case tuple():
            return f"({', '.join(map(_show, value))})"
        case list():
            more = [f"... {len(value)} in all"] if len(value) > _SHOWN_ELEMENTS else []
            return f"[{', '.join([*map(_show, value[:_SHOWN_ELEMENTS]), *more])}]"
        case dict():
            return f"{{{', '.join(f'{name}: {_show(it)}' for name, it in value.items())}}}"
        case np.bool_():
            return str(value).lower()
    return str(value)


def scalar(data: bytes, dtype: np.dtype[Any]) -> Any:
    return np.frombuffer(data, dtype)[0] if data else None


def trace(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Trace:
    thread, limit = _replay.options(keywords, thread=0, limit=10_000)
    position = [*thread] if np.iterable(thread) else [thread]
    if not 1 <= len(position) <= 3 or not all(map(_is_index, position)):
        raise ArgumentError(f"thread must be a position in the grid, x first, not {thread!r}")
    if not _is_index(limit) or limit == 0:
        raise ArgumentError(f"limit must be 1 or more, not {limit!r}")
    request = [*position, 0, 0][:3], limit
    _, steps, is_cut_short, error = _replay.observe(kernel, arguments, keywords, request)
    if not steps:
        raise ArgumentError(f"kernel `{kernel.name}` has no source lines to show")
    return Trace(kernel.name, tuple(map(int, request[0])), steps, not is_cut_short, error)


def _is_index(value: object) -> bool:
    return isinstance(value, numbers.Integral) and 0 <= int(value) < 1 << 32
