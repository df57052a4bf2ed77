"""Formats the table of times."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .cases import SETS

# Both OpenCL peers handle float3 badly, so nbody flatters the mean.
OUTLIER = "nbody"


@dataclass(frozen=True)
class Timing:
    """A contestant's best time on a kernel that it got right."""

    seconds: float
    milder_math: bool = False
    """Whether it had to give up full fast math to be right."""


@dataclass(frozen=True)
class Row:
    """One kernel's times; None stands for a wrong result."""

    ours: Timing | None
    peers: Sequence[Timing | None]

    @property
    def speed(self) -> float | None:
        """The fastest right peer's time over ours: above 1, anymetal is faster."""
        peer_time = min((peer.seconds for peer in self.peers if peer), default=None)
        return peer_time / self.ours.seconds if self.ours and peer_time else None


def header(names: Sequence[str]) -> str:
    return _line("ms", [f"{name} " for name in names] + ["speed "] * (len(names) > 1))


def row(name: str, times: Row) -> str:
    cells = [_cell(timing) for timing in (times.ours, *times.peers)]
    return _line(name, cells + ([f"{times.speed:.2f}x"] if times.speed else []))


def summary(rows: Mapping[str, Row]) -> list[str]:
    lines = []
    speeds = {name: times.speed for name, times in rows.items() if times.speed}
    counted = 0
    for title, cases in SETS.items():
        own = {case.name: speeds[case.name] for case in cases if case.name in speeds}
        counted += bool(own)
        if own:
            lines.append(f"geometric mean of {len(own)} {title}: {_mean(own)}")
        if own.pop(OUTLIER, None) and own:
            lines.append(f"without {OUTLIER}: {_mean(own)}")
    if counted > 1:
        lines.append(f"geometric mean of all {len(speeds)}: {_mean(speeds)}")
    if any(peer and peer.milder_math for times in rows.values() for peer in times.peers):
        lines.append("* outside the tolerance with full fast math, so timed with milder flags")
    return lines


def _mean(speeds: Mapping[str, float]) -> str:
    return f"{statistics.geometric_mean(speeds.values()):.2f}x"


def _cell(timing: Timing | None) -> str:
    if timing is None:
        return "WRONG "
    return f"{timing.seconds * 1e3:#.4g}{'*' if timing.milder_math else ' '}"


def _line(label: str, cells: Sequence[str]) -> str:
    return (f"{label:<15}" + "".join(f"{cell:>11}" for cell in cells)).rstrip()
