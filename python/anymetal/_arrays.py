"""NumPy's rules for shapes, dtypes and slices, which the native module calls on."""

import contextlib
import dataclasses
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError, BufferIndexError

Array = NDArray[Any]
Dtype = np.dtype[Any]
Shape = tuple[int, ...]

_FLOATS = ("float32", "float16", "bfloat16")
_WIDE_TYPES = (np.float64, np.int64, np.uint64)
"""What NumPy makes of Python's numbers."""


def bfloat16() -> Dtype:
    import ml_dtypes  # Slow to import, and few programs need it.

    dtype: Dtype = np.dtype(ml_dtypes.bfloat16)
    return dtype


def dtype_named(name: Any) -> Dtype:
    """As `np.dtype`, which knows the name "bfloat16" only once `ml_dtypes` is imported."""
    try:
        dtype: Dtype = np.dtype(name)
    except TypeError:
        bfloat16()
        dtype = np.dtype(name)
    return dtype


def view(data: Any) -> Array:
    """An array in the memory of an object with the buffer protocol."""
    if isinstance(data, np.ndarray):
        return data
    if isinstance(data, np.generic):
        array = np.array(data)
        array.flags.writeable = False  # It is a copy, so a result would be lost.
        return array
    with _as_argument_error(f"cannot use a {type(data).__name__} as an array"):
        return np.asarray(memoryview(data))


def raw_bytes(data: Any) -> bytes:
    """What `set_bytes` binds. It knows no parameter's type, so it refuses Python's numbers."""
    if isinstance(data, bytes):
        return data
    array = None if isinstance(data, int | float | list | tuple | dict) else view(data)
    if array is None or array.dtype == np.float64 or array.dtype.hasobject:
        raise ArgumentError(
            "set_bytes converts nothing, so it takes bytes, or NumPy values of a type that "
            "Metal has, such as np.float32(2.5)"
        )
    _native._wait_for_writers(array)
    return array.tobytes()


def fields(value: Any) -> list[tuple[str, object]] | None:
    """The fields of a dataclass or a NumPy record; None for anything else."""
    if isinstance(value, np.void) and value.dtype.names is not None:
        return [(name, value[name]) for name in value.dtype.names]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return None


def contiguous(data: Any, dtype: Any, failure: str = "cannot make a buffer of that data") -> Array:
    """The contents of a new buffer."""
    with _as_argument_error(failure), np.errstate(over="raise"):
        if isinstance(data, bytes):
            data = view(data)
        elif isinstance(data, np.ndarray):
            _native._wait_for_writers(data)
        is_python_data = isinstance(data, int | float | list | tuple | range) and not isinstance(
            data, np.generic
        )
        if dtype is None:
            array = np.asarray(data, order="C")
            is_wide = is_python_data and array.dtype in _WIDE_TYPES
            return _narrow_to_32_bits(array) if is_wide else array
        element = dtype_named(dtype)
        # NumPy's own conversion would let a number that is too large for bfloat16 become infinite.
        if is_python_data and element.base.name in _FLOATS:
            wide = np.asarray(data, order="C")
            if wide.dtype in _WIDE_TYPES:
                data = _narrow(wide, element.base)
        return _convert(data, element)


def texels(data: Any, dtype: Dtype | None) -> Array:
    """The contents of a texture. Only Python's own numbers are converted to `dtype`."""
    return contiguous(data, dtype if isinstance(data, list | tuple | range) else None)


def layout(shape: Any, dtype: Any) -> tuple[Shape, Dtype]:
    """The shape and dtype of a new buffer. A dtype such as `float4`'s adds its own axes."""
    with _as_argument_error("cannot make a buffer of that shape and dtype"):
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        if not all(0 <= length <= sys.maxsize for length in lengths):
            raise ValueError(f"{lengths} has a length that is negative or too large")
        element = dtype_named(np.float32 if dtype is None else dtype)
    return lengths + element.shape, element.base


def reinterpret(shape: Shape, old: Dtype, dtype: Any) -> tuple[Shape, Dtype]:
    """The shape and dtype of `buffer.view(dtype)`."""
    with _as_argument_error("cannot view the buffer as that dtype"):
        new = dtype_named(dtype)
    if new.itemsize == old.itemsize:
        return layout(shape, new)
    row = math.prod(shape[-1:]) * old.itemsize
    if new.itemsize == 0 or row % new.itemsize:
        raise ArgumentError(
            f"the last axis has {row} bytes, which is not a multiple of the {new.itemsize} of {new}"
        )
    return layout((*shape[:-1], row // new.itemsize), new)


def hollow(shape: Shape) -> Array:
    """An array that takes no memory, on which NumPy can apply its rules for shapes."""
    return np.empty(shape, np.dtype([]))


def reshape(shape: Shape, lengths: tuple[Any, ...]) -> Shape:
    """The shape of `buffer.reshape(*lengths)`."""
    with _as_argument_error(f"cannot reshape a buffer of shape {shape}"):
        new: Shape = hollow(shape).reshape(*lengths).shape
    return new


def select(shape: Shape, key: Any) -> tuple[int, Shape]:
    """The first element and the shape of `buffer[key]`, which must be contiguous."""
    indices = list(key) if isinstance(key, tuple) else [key]
    rest = [slice(None)] * (len(shape) - sum(index is not ... for index in indices))
    at = next((n for n, index in enumerate(indices) if index is ...), len(indices))
    indices[at : at + 1] = rest
    if len(indices) != len(shape):
        raise BufferIndexError(f"too many indices for a buffer of shape {shape}")

    first = last = 0
    ascends = True
    selected = []
    for index, length in zip(indices, shape, strict=True):
        try:
            chosen = range(length)[index]
        except IndexError:
            raise BufferIndexError(f"index {index} is outside an axis of length {length}") from None
        except (TypeError, ValueError):
            raise ArgumentError(f"a buffer takes integers and slices, not {index!r}") from None
        if isinstance(chosen, range):
            selected.append(len(chosen))
        else:
            chosen = range(chosen, chosen + 1)
        if chosen:
            first, last = first * length + chosen[0], last * length + chosen[-1]
            ascends &= chosen[0] <= chosen[-1]

    count = math.prod(selected)
    if count and not (ascends and last - first + 1 == count):
        raise ArgumentError("a slice of a buffer must be contiguous; slice buffer.numpy() instead")
    return first if count else 0, tuple(selected)


def _narrow_to_32_bits(array: Array) -> Array:
    try:
        return _narrow(array, np.dtype(np.float32 if array.dtype.kind == "f" else np.int32))
    except ValueError as error:
        raise ValueError(f"{error}; give a dtype") from None


def _narrow(array: Array, dtype: Dtype) -> Array:
    """Converts 64-bit numbers as a kernel's arguments are."""
    narrow = np.empty(array.shape, dtype.newbyteorder("="))
    try:
        _native._convert_numbers(array, narrow)
    except ArgumentError as error:
        raise ValueError(str(error)) from None
    return narrow


def _convert(data: Any, dtype: Dtype) -> Array:
    # Given float4's dtype, NumPy would repeat each number four times.
    array = np.asarray(data, dtype.base, order="C")
    if array.shape[array.ndim - dtype.ndim :] != dtype.shape:
        raise ValueError(f"its shape {array.shape} does not end in the dtype's {dtype.shape}")
    return array


@contextlib.contextmanager
def _as_argument_error(what: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, ArithmeticError, BufferError) as error:
        raise ArgumentError(f"{what}: {error}") from None
