"""Times a kernel on the device, and searches for its fastest group size and function constants."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays, _exchange, _pickling
from ._arrays import Array
from ._errors import ArgumentError, CompileError, KernelError
from ._native import Buffer, Device, Kernel, Texture

_LAUNCH = ("threads", "groups", "group_size", "timeout")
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


class _Rehearsal:
    """A call on copies of its arguments, which every run finds as the caller gave them."""

    def __init__(self, device: Device, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
        self._device, self._queue = device, device.command_queue()
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._arguments = [self._copy(each) for each in arguments]
        self._keywords = {
            name: value if name in _LAUNCH else self._copy(value)
            for name, value in keywords.items()
        }

    def _copy(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._copy(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._copy(each) for each in value]
        if dataclasses.is_dataclass(value):
            return self._copy(dict(_arrays.fields(value) or ()))
        if id(value) not in self._copies:
            if isinstance(value, Texture):
                pair: list[Any] = [
                    self._device.texture(value.numpy(), value.format, kind=value.kind) for _ in "ab"
                ]
            elif (data := _contents(value)) is not None:
                pair = [self._device.array(data) for _ in "ab"]
            else:
                return value
            self._copies[id(value)] = pair[0], pair[1]
        return self._copies[id(value)][1]

    def time(self, kernel: Kernel, runs: int, **changes: Any) -> Timing:
        """The first run warms the caches, and does not count."""
        seconds = [self._run(kernel, changes) for _ in range(runs + 1)][1:]
        return Timing(min(seconds), statistics.median(seconds), runs)

    def _run(self, kernel: Kernel, changes: dict[str, Any]) -> float:
        commands = self._queue.command_buffer()
        with commands.blit() as blit:
            for original, working in self._copies.values():
                blit.copy(original, working)
        commands.commit()
        commands.wait()
        submission = kernel.submit(*self._arguments, **self._keywords | changes)
        submission.wait()
        return submission.gpu_time or 0.0

    def results(self) -> list[Array]:
        return [np.array(working.numpy()) for _, working in self._copies.values()]


def _contents(value: Any) -> Array | None:
    if isinstance(value, np.generic | bytes):
        return None
    if not isinstance(value, Buffer | np.ndarray) and (adopted := _exchange.adopt(value)):
        value = adopted[0]
    if isinstance(value, Buffer):
        return _pickling.contents(value)
    try:
        return _arrays.view(value)
    except ArgumentError:
        return None


def _options(keywords: dict[str, Any], **defaults: Any) -> list[Any]:
    given = keywords.pop("options", None) or {}
    if not isinstance(given, Mapping) or given.keys() - defaults.keys():
        raise ArgumentError(
            f"options must be a dict with any of {', '.join(defaults)}, not {given!r}"
        )
    chosen = defaults | dict(given)
    if not isinstance(chosen["runs"], int) or chosen["runs"] < 1:
        raise ArgumentError(f"runs must be 1 or more, not {chosen['runs']!r}")
    return list(chosen.values())


def benchmark(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Timing:
    [runs] = _options(keywords, runs=10)
    return _Rehearsal(kernel.device, arguments, keywords).time(kernel, runs)


def autotune(kernel: Kernel, arguments: Sequence[Any], keywords: dict[str, Any]) -> Tuning:
    runs, sizes, choices, tolerance = _options(
        keywords, runs=5, group_sizes=None, constants={}, tolerance=1e-3
    )
    sizes = list(_default_sizes(keywords) if sizes is None else sizes)
    rehearsal = _Rehearsal(kernel.device, arguments, keywords)
    trials, expected = [], None
    for constants, size in itertools.product(_combinations(choices), sizes):
        try:
            timing = rehearsal.time(kernel._with_constants(constants), runs, group_size=size)
        except (ArgumentError, CompileError, KernelError) as error:
            trials.append(Trial(size, constants, None, str(error)))
            continue
        results = rehearsal.results()
        expected = results if expected is None else expected
        if all(map(_agree, results, expected, itertools.repeat(tolerance))):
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


def _default_sizes(keywords: dict[str, Any]) -> Iterable[Any]:
    """The caller's own size comes first, since its results are the ones to match."""
    own = [keywords["group_size"]] if keywords.get("group_size") is not None else []
    if keywords.get("threads") is None:  # Another size would be another grid.
        return own
    rank = min(np.size(keywords["threads"]), 3)
    return own + [size for size in _GROUP_SIZES.get(rank, ()) if size not in own]


def _combinations(choices: Mapping[str | int, Iterable[Any]]) -> Iterator[dict[str | int, Any]]:
    for values in itertools.product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def _agree(actual: Array, expected: Array, tolerance: float) -> bool:
    if names := expected.dtype.names:
        return all(_agree(actual[name], expected[name], tolerance) for name in names)
    if expected.dtype.kind in "iub":
        return np.array_equal(actual, expected)
    actual, expected = actual.astype(float), expected.astype(float)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(actual, expected, rtol=0, atol=tolerance * largest, equal_nan=True)
