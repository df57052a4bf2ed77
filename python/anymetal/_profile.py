"""Records what anymetal did, and when: as data, as a table, and in the format of Perfetto."""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from . import _native
from ._errors import ArgumentError
from ._types import Path

Span = tuple[str, str, float, float, int, str]
"""A category, a name, a start and a length in seconds, a thread, and details as a JSON object."""

Size = tuple[int, int, int]


@dataclass(frozen=True)
class Activity:
    """Something that took time."""

    name: str
    start: float
    """In seconds since the profile began."""
    seconds: float


@dataclass(frozen=True)
class Launch(Activity):
    """One run of a kernel. Its `seconds` are those on the device."""

    threads: Size | None
    """The grid. This and `groups` are None for an indirect dispatch."""
    groups: Size | None
    group_size: Size | None
    """None for commands that were encoded before the profile began, which run as one."""
    argument_bytes: dict[str, int]
    """The size of what was bound to each parameter."""


@dataclass(frozen=True)
class Transfer(Activity):
    """An "upload" or a "download", or a "copy" or a "fill" within a device."""

    nbytes: int


class Profile:
    """What `profile` recorded, once its block has ended. It prints as a table."""

    __module__ = "anymetal"

    def __init__(self) -> None:
        self.launches: list[Launch] = []
        self.compiles: list[Activity] = []
        self.transfers: list[Transfer] = []
        self._is_recording = True

    def _finish(self, spans: Iterable[Span]) -> None:
        self._is_recording = False
        for category, name, start, length, _, text in sorted(spans, key=lambda span: span[2]):
            details = json.loads(text)
            seconds = details.get("device_seconds", length)
            if category == "compile":
                self.compiles.append(Activity(name, start, seconds))
            elif "bytes" in details:
                self.transfers.append(Transfer(name.split()[0], start, seconds, details["bytes"]))
            else:
                threads, groups, size = (
                    _size(details.get(key)) for key in ("threads", "groups", "group_size")
                )
                arguments = details.get("argument_bytes", {})
                self.launches.append(Launch(name, start, seconds, threads, groups, size, arguments))

    def __repr__(self) -> str:
        if self._is_recording:
            return "<anymetal.Profile, still being recorded>"
        times = ["total ms", "mean ms"]
        kernels = [[*_totals(group), _grid(group)] for group in _by_name(self.launches)]
        compiles = [_totals(group) for group in _by_name(self.compiles)]
        transfers = [
            [*_totals(group), f"{sum(each.nbytes for each in group):,}"]
            for group in _by_name(self.transfers)
        ]
        return _table(
            [["kernel", "launches", *times, "grid"], *kernels],
            [["compile", "count", *times], *compiles],
            [["transfer", "count", *times, "bytes"], *transfers],
        )


@contextlib.contextmanager
def profile(path: Path | None = None) -> Iterator[Profile]:
    """Records the compiles, transfers and launches of all threads, and writes them to `path` if
    there is one.

    Only work that starts and ends within the block is recorded.
    """
    if not _native._begin_trace():
        raise ArgumentError("a profile is being recorded already")
    try:
        # A path that cannot be written is found out before the work is done.
        file = None if path is None else open(path, "w", encoding="utf-8")  # noqa: SIM115
    except BaseException:
        _native._end_trace()
        raise
    recorded = Profile()
    with file or contextlib.nullcontext():
        try:
            yield recorded
        finally:
            spans = _native._end_trace()
            recorded._finish(spans)
            if file:
                write(file, {os.getpid(): spans})


def write(file: TextIO, spans_by_process: Mapping[int, Iterable[Span]]) -> None:
    events = [
        {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread}
        | {"ts": start * 1e6, "dur": length * 1e6, "args": json.loads(details)}
        for process, spans in spans_by_process.items()
        for category, name, start, length, thread, details in spans
    ]
    json.dump({"traceEvents": events}, file)


def _size(lengths: Sequence[int] | None) -> Size | None:
    return None if lengths is None else (lengths[0], lengths[1], lengths[2])


def _by_name(activities: Iterable[Activity]) -> list[list[Any]]:
    """Groups them, the group that took longest first."""
    groups = defaultdict(list)
    for activity in activities:
        groups[activity.name].append(activity)
    return sorted(groups.values(), key=lambda group: -sum(each.seconds for each in group))


def _totals(group: Sequence[Activity]) -> list[str]:
    total = 1000 * sum(each.seconds for each in group)
    name = group[0].name if group[0].name.isprintable() else repr(group[0].name)
    return [name, f"{len(group):,}", f"{total:.3f}", f"{total / len(group):.3f}"]


def _grid(launches: Sequence[Launch]) -> str:
    def spelled(size: Size) -> str:
        return "x".join(map(str, size)).removesuffix("x1").removesuffix("x1")

    grids = {(launch.threads, launch.group_size) for launch in launches}
    if len(grids) > 1:
        return f"{len(grids)} different"
    threads, size = grids.pop()
    if size is None:
        return ""
    return f"{spelled(threads) if threads else 'indirect'} in groups of {spelled(size)}"


def _table(*sections: list[list[str]]) -> str:
    """Aligns sections that each start with a heading, and leaves out those with nothing more."""
    filled = [section for section in sections if len(section) > 1]
    rows = [row for section in filled for row in section]
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(4)]

    def line(row: list[str]) -> str:
        numbers = map(str.rjust, row[1:4], widths[1:])
        return "  ".join([row[0].ljust(widths[0]), *numbers, *row[4:]]).rstrip()

    return "\n\n".join("\n".join(map(line, it)) for it in filled) or "nothing was recorded"
