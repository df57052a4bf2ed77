"""Writes what anymetal did, and when, in the trace format that Perfetto opens."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from . import _native
from ._errors import ArgumentError
from ._types import Path

Span = tuple[str, str, float, float, int]
"""A category, a name, a start and a length in seconds, and a thread."""


@contextlib.contextmanager
def profile(path: Path) -> Iterator[None]:
    """Records the compiles, transfers and launches of all threads, and writes them to `path`.

    Work that is still running when the block ends is left out.
    """
    if not _native._begin_trace():
        raise ArgumentError("a profile is being recorded already")
    with contextlib.ExitStack() as stack:
        stack.callback(_native._end_trace)
        # A path that cannot be written is found out before the work is done.
        file = stack.enter_context(open(path, "w", encoding="utf-8"))
        try:
            yield
        finally:
            write(file, {os.getpid(): _native._end_trace()})


def write(file: TextIO, spans_by_process: Mapping[int, Iterable[Span]]) -> None:
    events = [
        {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread}
        | {"ts": start * 1e6, "dur": length * 1e6}
        for process, spans in spans_by_process.items()
        for category, name, start, length, thread in spans
    ]
    json.dump({"traceEvents": events}, file)
