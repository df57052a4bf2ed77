"""Times a kernel on the device, and searches for its fastest group size and function constants."""

import dataclasses
import itertools
import math
import numbers
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import ArgumentError, CompileError, KernelError
from ._native import Kernel
from ._replay import ReplayableCall, options

_GROUP_SIZES: dict[int, Sequence[Any]] = {
    1: [32, 64, 128, 256, 512, 1024],
    2: [(8, 8), (16, 16), (32, 8), (64, 4), (128, 2), (256, 1), (32, 32)],
    3: [(4, 4, 4), (8, 8, 4), (16, 4, 4), (32, 4, 2), (64, 4, 1), (256, 1, 1)],
}


@dataclass(frozen=True)
class Timing:
    """A kernel's seconds on the device."""

    best: float
    median: float
    runs: int


@dataclass(frozen=True)
class Trial:
    """One choice that `autotune` tried: its best seconds, or why it was passed over."""

    group_size: Any
    constants: dict[str | int, Any]
    seconds: float | None
    problem: str | None = None


@dataclass(frozen=True)
class Tuning:
    """The fastest choice, and the kernel with those constants."""

    kernel: Kernel
    group_size: Any
    constants: dict[str | int, Any]
    seconds: float
    trials: list[Trial] = dataclasses.field(repr=False)


def _time(call: ReplayableCall, kernel: Kernel, runs: int, **changes: Any) -> Timing:
    """The first run warms the caches, and does not count."""
    seconds = [call.run(kernel, changes) for _ in range(runs + 1)][1:]
    return Timing(min(seconds), statistics.median(seconds), runs)


def _options(keywords: dict[str, Any], runs: int, **defaults: Any) -> list[Any]:
    runs, *others = options(keywords, runs=runs, **defaults)
    if not isinstance(runs, int) or runs < 1:
        raise ArgumentError(f"runs must be 1 or more, not {runs!r}")
    return [runs, *others]


def benchmark(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Timing:
    [runs] = _options(keywords, runs=10)
    return _time(ReplayableCall(kernel.device, arguments, keywords), kernel, runs)


def autotune(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Tuning:
    runs, sizes, choices, tolerance = _options(
        keywords, runs=5, group_sizes=None, constants={}, tolerance=1e-3
    )
    if not isinstance(choices, Mapping):
        raise ArgumentError(f"constants must be a dict, not {choices!r}")
    if not isinstance(tolerance, numbers.Real):
        raise ArgumentError(f"tolerance must be a number, not {tolerance!r}")
    choices = {name: _to_try(each, f"constants[{name!r}]") for name, each in choices.items()}
    sizes = _to_try(_default_sizes(keywords) if sizes is None else sizes, "group_sizes")
    call = ReplayableCall(kernel.device, arguments, keywords)
    trials, expected = [], None
    for constants, size in itertools.product(_combinations(choices), sizes):
        try:
            timing = _time(call, kernel._with_constants(constants), runs, group_size=size)
        except (ArgumentError, CompileError, KernelError) as error:
            trials.append(Trial(size, constants, None, str(error)))
            continue
        results = call.results()
        expected = results if expected is None else expected
        if all(map(_agree, results, expected, itertools.repeat(float(tolerance)))):
            trials.append(Trial(size, constants, timing.best))
        else:
            trials.append(Trial(size, constants, None, "its results differ from the first's"))
    best = min(
        trials, key=lambda trial: math.inf if trial.seconds is None else trial.seconds, default=None
    )
    if best is None or best.seconds is None:
        raise ArgumentError(f"no choice could run: {best.problem if best else 'none was given'}")
    return Tuning(
        kernel._with_constants(best.constants),
        best.group_size,
        best.constants,
        best.seconds,
        trials,
    )


def _to_try(values: Any, name: str) -> list[Any]:
    if not np.iterable(values):
        raise ArgumentError(f"{name} must be a list of the values to try, not {values!r}")
    return list(values)


def _default_sizes(keywords: dict[str, Any]) -> Iterable[Any]:
    """The caller's own size comes first, since the first trial's results are the reference."""
    own = [keywords["group_size"]] if keywords.get("group_size") is not None else []
    if keywords.get("threads") is None:  # With groups=, another size changes the grid.
        return own
    rank = min(np.size(keywords["threads"]), 3)
    return own + [size for size in _GROUP_SIZES.get(rank, ()) if size not in own]


def _combinations(choices: Mapping[str | int, Iterable[Any]]) -> Iterator[dict[str | int, Any]]:
    for values in itertools.product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def _agree(actual: Array, expected: Array, tolerance: float) -> bool:
    if names := expected.dtype.names:
        return all(_agree(actual[name], expected[name], tolerance) for name in names)
    if expected.dtype.kind in "iub" or expected.dtype.type is np.void:
        return np.array_equal(actual, expected)
    actual, expected = actual.astype(float), expected.astype(float)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(actual, expected, rtol=0, atol=tolerance * largest, equal_nan=True)
