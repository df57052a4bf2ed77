"""Where the elements of `buffer[key]` lie, for any key that NumPy takes."""

import dataclasses
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, Dtype, Shape, hollow
from ._errors import ArgumentError, BufferIndexError


class Axis(NamedTuple):
    length: int
    stride: int
    """In bytes."""


@dataclasses.dataclass
class Selection:
    """An element lies at one of `starts`, in bytes, plus a multiple of each axis's stride."""

    dtype: Dtype
    starts: Array
    """Its axes are those that the key's arrays give. Without any, it is one number."""
    axes: list[Axis]
    """The axes that slices give."""
    position: int = 0
    """How many of `axes` come before those of `starts`."""

    @property
    def shape(self) -> Shape:
        lengths = tuple(axis.length for axis in self.axes)
        return lengths[: self.position] + self.starts.shape + lengths[self.position :]


def row_major(shape: Shape, itemsize: int) -> list[Axis]:
    return [Axis(n, math.prod(shape[at + 1 :]) * itemsize) for at, n in enumerate(shape)]


def select(shape: Shape, dtype: Dtype, key: tuple[Any, ...] | str) -> Selection:
    axes = row_major(shape, dtype.itemsize)
    if isinstance(key, str):
        if dtype.fields is None or key not in dtype.fields:
            raise ArgumentError(f"a buffer of {dtype} has no field {key!r}")
        field, offset = dtype.fields[key][:2]
        return Selection(
            field.base, np.array(offset), axes + row_major(field.shape, field.base.itemsize)
        )
    try:
        hollow(shape)[key]
    except IndexError as error:
        raise BufferIndexError(f"a buffer of shape {shape}: {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot index a buffer with that: {error}") from None
    return _apply([_plain(index) for index in key], axes, dtype)


def _plain(index: Any) -> Any:
    """An index as None, an ellipsis, a slice, or an array of bools or of 64-bit integers."""
    if index is None or index is ... or isinstance(index, slice):
        return index
    array = np.asarray(index)
    if array.dtype == bool:
        return array
    return np.array(operator.index(index)) if array.ndim == 0 else array.astype(np.int64)


def _axes_taken(index: Any) -> int:
    if index is None or index is ...:
        return 0
    return int(index.ndim) if isinstance(index, np.ndarray) and index.dtype == bool else 1


def _apply(indices: list[Any], axes: list[Axis], dtype: Dtype) -> Selection:
    spare = len(axes) - sum(map(_axes_taken, indices))
    rest, kept = iter(axes), []
    starts: Array = np.array(0, np.int64)
    places = []  # For each array or integer: its place in the key, and among the kept axes.
    for place, index in enumerate(indices):
        if index is None:
            kept.append(Axis(1, 0))
        elif index is ...:
            kept += [next(rest) for _ in range(spare)]
        elif isinstance(index, slice):
            length, stride = next(rest)
            chosen = range(length)[index]
            kept.append(Axis(len(chosen), chosen.step * stride if len(chosen) > 1 else 0))
            starts = starts + (chosen.start * stride if chosen else 0)
        else:
            places.append((place, len(kept)))
            if index.dtype == bool:
                taken = [next(rest) for _ in range(index.ndim)]
                starts = starts + np.flatnonzero(index) * (taken[-1].stride if taken else 0)
            else:
                length, stride = next(rest)
                starts = starts + index % max(length, 1) * stride
    # Arrays that stand side by side leave their axes in that place, and others put them first.
    is_together = places and places[-1][0] - places[0][0] == len(places) - 1
    return Selection(dtype, np.asarray(starts), [*kept, *rest], places[0][1] if is_together else 0)
