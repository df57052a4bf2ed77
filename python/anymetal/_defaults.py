"""The methods of the default device, as functions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, SupportsIndex, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike, DTypeLike

from ._native import Buffer, Library, device

Path: TypeAlias = str | os.PathLike[str]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Storage: TypeAlias = Literal["shared", "managed", "private"]


class CompileOptions(TypedDict, total=False):
    """The keywords of `compile` and `load`."""

    defines: Mapping[str, str | float | None] | None
    include_dirs: Iterable[Path] | Path
    math: Literal["fast", "relaxed", "safe"]
    bounds: Literal["raise", "ignore", "unchecked"]
    language_version: str | tuple[int, int] | None


def compile(source: str, **options: Unpack[CompileOptions]) -> Library:
    """Compiles Metal source for the default device. See `Device.compile`."""
    return device().compile(source, **options)


def load(path: Path, **options: Unpack[CompileOptions]) -> Library:
    """Compiles a file for the default device. See `Device.load`."""
    return device().load(path, **options)


def array(
    data: ArrayLike, dtype: DTypeLike | None = None, *, storage: Storage = "shared"
) -> Buffer:
    """A buffer on the default device with a copy of `data`. See `Device.array`."""
    return device().array(data, dtype, storage=storage)


def zeros(shape: Shape, dtype: DTypeLike | None = None, *, storage: Storage = "shared") -> Buffer:
    """A buffer of zeros on the default device. See `Device.zeros`."""
    return device().zeros(shape, dtype, storage=storage)


def empty(shape: Shape, dtype: DTypeLike | None = None, *, storage: Storage = "shared") -> Buffer:
    """A buffer on the default device, with no promise about its contents. See `Device.empty`."""
    return device().empty(shape, dtype, storage=storage)
