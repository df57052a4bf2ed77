"""What describes a benchmark kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy import float32
from numpy.random import Generator
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Argument: TypeAlias = Array | np.generic

KERNELS = Path(__file__).parents[1] / "kernels"
SEED = 1


@dataclass(frozen=True)
class Tolerance:
    """How far a result may be from the reference; the default is exact equality."""

    relative: float = 0.0
    absolute: float = 0.0
    outliers: float = 0.0
    """The share of elements that may lie outside the two bounds."""

    def accepts(self, result: Array, expected: Array) -> bool:
        if result.shape != expected.shape:
            return False
        close = np.isclose(result, expected, rtol=self.relative, atol=self.absolute)
        return bool(np.count_nonzero(~close) <= self.outliers * close.size)


@dataclass(frozen=True)
class Case:
    """One kernel with its inputs, launch shape and expected result."""

    name: str
    build: Callable[[Generator], list[Argument]]
    grid: tuple[int, ...]
    """In threads, x first."""
    threadgroup: tuple[int, ...]
    output: int
    """The index of the argument that holds the result."""
    reference: Callable[..., Array]
    """Takes the arguments as they are before the launch and leaves them unchanged."""
    tolerance: Tolerance

    @property
    def groups(self) -> tuple[int, ...]:
        """The grid in threadgroups."""
        return tuple(a // b for a, b in zip(self.grid, self.threadgroup, strict=True))

    def arguments(self) -> list[Argument]:
        """Fresh arguments in kernel order, the same on every call."""
        return self.build(np.random.default_rng(SEED))

    def expected(self) -> Array:
        return self.reference(*self.arguments())

    def source(self, extension: str) -> str:
        """The kernel's text; `extension` is "metal", "cl" or "cu"."""
        return (KERNELS / f"{self.name}.{extension}").read_text(encoding="utf-8")


def uniform(rng: Generator, *shape: int, low: float = -1.0, high: float = 1.0) -> Array:
    values = rng.random(shape, dtype=float32)
    values *= high - low
    values += low
    return values


def zeros(*shape: int) -> Array:
    return np.zeros(shape, float32)
