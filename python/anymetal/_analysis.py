"""A profile of one launch by source line."""

import pathlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _replay
from ._errors import ArgumentError
from ._native import Kernel
from ._types import Path


@dataclass(frozen=True)
class LineProfile:
    """What one line did, with the library functions that it called."""

    file: str
    line: int
    text: str
    cost: int
    """A rough weight, by which lines can be ranked."""
    runs: int
    """How often a SIMD-group ran it."""
    active_lanes: float
    """The share of a SIMD-group's 32 lanes that took part, on average."""
    operations: int
    """Arithmetic and SIMD-group operations, counted once for each SIMD-group."""
    bytes_read: int
    """From `device` memory and textures."""
    bytes_written: int
    threadgroup_bytes: int
    """Read and written."""
    sectors: int
    """The aligned 32-byte pieces of `device` memory that SIMD-groups asked for."""
    fewest_sectors: int
    """How many would have held the same bytes."""
    bank_passes: int
    """The passes through the 32 banks of threadgroup memory."""
    bank_conflicts: int
    """Those that were needed only because lanes met in a bank."""

    @property
    def coalescing(self) -> float | None:
        """The share of its sectors that were needed, if it has any."""
        return self.fewest_sectors / self.sectors if self.sectors else None


@dataclass(frozen=True, repr=False)
class Analysis:
    """What each line did in one launch. It prints as annotated source, or shows as a heat map."""

    kernel: str
    lines: list[LineProfile]
    """The lines that ran and a few around them, by file and number."""
    error: str | None
    """What the launch would have raised, such as a write out of bounds."""

    @property
    def hottest(self) -> LineProfile:
        """The line with the highest cost."""
        return max(self.lines, key=lambda line: line.cost)

    def save_html(self, path: Path) -> None:
        """Writes the heat map as a page that needs no other file."""
        from . import _heat_map  # Most programs show no profile, and are spared the import.

        pathlib.Path(path).write_text(_heat_map.page(self), encoding="utf-8")

    def _repr_html_(self) -> str:
        from . import _heat_map

        return _heat_map.fragment(self)

    def __repr__(self) -> str:
        from . import _heat_map

        return _heat_map.text(self)


def analyze(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Analysis:
    lines, _, _, error = _replay.observe(kernel, arguments, keywords, None)
    if not lines:
        raise ArgumentError(f"kernel `{kernel.name}` has no source lines to show")
    return Analysis(kernel.name, lines, error)
