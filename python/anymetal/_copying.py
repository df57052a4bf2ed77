"""Copies buffers, and assigns to their elements.

Only the value crosses to the device. A run of bytes is written or blitted, and anything else is
scattered by a kernel, so no host view is made and private storage works too.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _exchange, _native
from ._arrays import Array, Dtype, Shape
from ._errors import ArgumentError
from ._native import Buffer, CommandQueue, Device, Kernel
from ._selection import Selection, row_major, select
from ._types import Storage

_MAX_REPEATED_BYTES = 1 << 16
"""Up to this size, repeating a value on the host is quicker than a launch."""
_MAX_THREADS = 1 << 30
_WORDS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_SCALARS = {"bool", "float16", "bfloat16", "float32"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

# `steps` has three numbers for each `_Step`, and `starts` two for each row.
_SCATTER = """
kernel void assign_to_buffer(
    const device WORD* from, device WORD* to, const device long* starts, constant long* steps,
    constant uint& rank, constant ulong& first, uint i [[thread_position_in_grid]]) {
    ulong rest = first + i;
    long source = 0, destination = 0;
    for (uint axis = 0; axis < rank; ++axis) {
        ulong length = steps[3 * axis];
        long at = rest % length;
        rest /= length;
        source += at * steps[3 * axis + 1];
        destination += at * steps[3 * axis + 2];
    }
    to[starts[2 * rest + 1] + destination] = from[starts[2 * rest] + source];
}
"""


class _Step(NamedTuple):
    """An axis of a copy, with its strides in bytes."""

    length: int
    source: int
    destination: int


def copy(buffer: Buffer, storage: Storage | None = None) -> Buffer:
    storage = buffer.storage if storage is None else storage
    result = buffer.device.empty(buffer.shape, buffer.dtype, storage=storage)
    _blit(buffer, result)
    return result


def assign(buffer: Buffer, key: Any, value: Any) -> None:
    """`buffer[key] = value`."""
    if not isinstance(key, str):
        key = tuple(map(on_host, key if isinstance(key, tuple) else (key,)))
    selection = select(buffer.shape, buffer.dtype, key)
    value = _converted(value, selection.dtype, buffer.device)
    strides = _broadcast(value.shape, selection.dtype.itemsize, selection.shape)
    if 0 in selection.shape or not selection.dtype.itemsize:
        return
    starts, steps = _plan(selection, strides)
    if len(starts) == 1 and _is_one_run(selection):
        run = buffer._byte_range(int(starts[0, 1]), math.prod(step.length for step in steps))
        if _assign_run(run, value, selection.shape):
            return
    if not isinstance(value, Buffer):
        value = buffer.device.array(value)
    elif buffer._offset_if_overlapping(value) is not None:
        value = copy(value)
    _scatter(value, buffer, starts, steps)


def on_host(value: Any) -> Any:
    """A copy of a buffer's contents. Anything else is on the host already, or stays as it is."""
    value = _imported(value)
    if not isinstance(value, Buffer):
        return value
    array = np.empty(value.shape, value.dtype)
    (copy(value, "shared") if value.storage == "private" else value)._read(array)
    return array


def _imported(value: Any) -> Any:
    is_plain = value is None or isinstance(value, int | float | slice | list | np.generic)
    return value if is_plain else _exchange.import_if_foreign(value)


def _converted(value: Any, dtype: Dtype, device: Device) -> Array | Buffer:
    """The value with this dtype, contiguous, and still on the device if it was there."""
    value = _imported(value)
    if isinstance(value, Buffer) and value.device == device:
        if value.dtype == dtype:
            return value
        is_castable = all(it.name in _SCALARS and it.isnative for it in (dtype, value.dtype))
        if is_castable and value._is_aligned(value.dtype.itemsize):
            return value.astype(dtype)
    failure = f"cannot assign a value of type {type(value).__name__} to a buffer of {dtype}"
    # NumPy would make a NaN of None, and read text as digits.
    if value is None or (isinstance(value, str) and dtype.kind not in "SU"):
        raise ArgumentError(failure)
    return _arrays.contiguous(on_host(value), dtype, failure)


def _broadcast(shape: Shape, itemsize: int, wanted: Shape) -> list[int]:
    """The strides with which a contiguous value of `shape` covers the shape `wanted`."""
    rank = max(len(shape), len(wanted))
    padded, target = ((1,) * (rank - len(it)) + it for it in (shape, wanted))
    if any(length not in (1, other) for length, other in zip(padded, target, strict=True)):
        raise ArgumentError(f"cannot assign a value of shape {shape} to elements of shape {wanted}")
    axes = row_major(padded, itemsize)[rank - len(wanted) :]
    return [axis.stride if axis.length > 1 else 0 for axis in axes]


def _plan(selection: Selection, strides: list[int]) -> tuple[Array, list[_Step]]:
    """Where each row starts in the value and in the buffer, and its axes, innermost first."""
    starts, first = selection.starts, selection.position
    last = first + starts.ndim
    sources = np.zeros(starts.shape, np.int64)
    indices: tuple[Array, ...] = np.indices(starts.shape, sparse=True)
    for at, stride in zip(indices, strides[first:last], strict=True):
        sources += at * stride
    rows = np.stack([sources.ravel(), starts.ravel()], axis=1)
    if len(rows) > 1 and not (rows[1:, 1] > rows[:-1, 1]).all():
        # Where an index is repeated the last value counts, and threads must not race for it.
        rows = rows[::-1][np.unique(rows[::-1, 1], return_index=True)[1]]

    steps = [_Step(selection.dtype.itemsize, 1, 1)]
    outer = zip(selection.axes, strides[:first] + strides[last:], strict=True)
    for (length, destination), source in reversed(list(outer)):
        inner = steps[-1]
        if (source, destination) == (inner.length * inner.source, inner.length * inner.destination):
            steps[-1] = inner._replace(length=inner.length * length)
        elif length > 1:
            steps.append(_Step(length, source, destination))
    return rows, steps


def _is_one_run(selection: Selection) -> bool:
    packed = row_major(selection.shape, selection.dtype.itemsize)
    return selection.starts.ndim == 0 and all(
        axis.length == 1 or axis == other
        for axis, other in zip(selection.axes, packed, strict=True)
    )


def _assign_run(run: Buffer, value: Array | Buffer, shape: Shape) -> bool:
    """Assigns to contiguous bytes, unless that takes the general kernel."""
    if isinstance(value, Buffer):
        if value.nbytes != run.nbytes:
            return False
        offset = run._offset_if_overlapping(value)
        if offset != 0:  # `buffer[i] += 1` assigns a part to itself.
            _blit(value if offset is None else copy(value), run)
    elif value.nbytes == run.nbytes or run.nbytes <= _MAX_REPEATED_BYTES:
        if value.nbytes != run.nbytes:
            value, repeated = np.empty(shape, value.dtype), value
            value[...] = repeated
        if run.storage == "private":
            _blit(run.device.array(value), run)
        else:
            run._write(value)
    elif value.size == 1 and value.itemsize in _WORDS and run._is_aligned(value.itemsize):
        word = f"u{value.itemsize}"
        _native._fill(run.view(word), value.reshape(1).view(word)[0])
    else:
        return False
    return True


def _scatter(value: Buffer, buffer: Buffer, starts: Array, steps: list[_Step]) -> None:
    # The kernel is given only the bytes from the first that it writes to the last.
    reaches = [(step.length - 1) * step.destination for step in steps]
    low = int(starts[:, 1].min()) + sum(min(reach, 0) for reach in reaches)
    high = int(starts[:, 1].max()) + sum(max(reach, 0) for reach in reaches) + 1
    parts = value._byte_range(0, value.nbytes), buffer._byte_range(low, high - low)
    starts = starts - (0, low)

    innermost, *outer = steps
    distances = [stride for step in outer for stride in step[1:]]
    word = math.gcd(8, innermost.length, int(np.bitwise_or.reduce(starts, axis=None)), *distances)
    while not all(part._is_aligned(word) for part in parts):
        word //= 2
    steps = [_Step(length, source // word, to // word) for length, source, to in outer]
    if innermost.length > word or not steps:
        steps.insert(0, _Step(innermost.length // word, 1, 1))

    kernel, count = _kernel(buffer.device, word), len(starts) * math.prod(it[0] for it in steps)
    arguments = [part.view(f"u{word}") for part in parts]
    tables = starts // word, np.array(steps, np.int64)
    for first in range(0, count, _MAX_THREADS):
        kernel(*arguments, *tables, len(steps), first, threads=min(count - first, _MAX_THREADS))


def _blit(source: Buffer, destination: Buffer) -> None:
    commands = _queue(source.device).command_buffer()
    with commands._lenient_blit() as blit:
        blit.copy(source, destination)
    commands.commit()
    commands.wait()


@functools.cache
def _queue(device: Device) -> CommandQueue:
    return device.command_queue()


@functools.cache
def _kernel(device: Device, word: int) -> Kernel:
    return device.compile(_SCATTER, defines={"WORD": _WORDS[word]}).kernel("assign_to_buffer")
