"""The methods of the default device, as functions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, SupportsIndex, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike, DTypeLike

from ._native import Buffer, Library, Sampler, Texture, device

Path: TypeAlias = str | os.PathLike[str]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Storage: TypeAlias = Literal["shared", "managed", "private"]
TextureKind: TypeAlias = Literal["1d", "1d_array", "2d", "2d_array", "3d"]
Filter: TypeAlias = Literal["nearest", "linear"]
AddressMode: TypeAlias = Literal[
    "clamp_to_edge",
    "repeat",
    "mirrored_repeat",
    "clamp_to_zero",
    "clamp_to_border",
    "mirror_clamp_to_edge",
]


class CompileOptions(TypedDict, total=False):
    """The keywords of `compile` and `load`."""

    defines: Mapping[str, str | float | None] | None
    include_dirs: Iterable[Path] | Path
    math: Literal["fast", "relaxed", "safe"]
    bounds: Literal["raise", "ignore", "unchecked"]
    language_version: str | tuple[int, int] | None


class SamplerOptions(TypedDict, total=False):
    """The keywords of `sampler`."""

    filter: Filter
    address: AddressMode | Sequence[AddressMode]
    coord: Literal["normalized", "pixel"]
    border_color: Literal["transparent_black", "opaque_black", "opaque_white"]
    min_filter: Filter | None
    mag_filter: Filter | None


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


def texture(
    data: ArrayLike, format: str | None = None, *, kind: TextureKind | None = None
) -> Texture:
    """A texture on the default device with a copy of `data`. See `Device.texture`."""
    return device().texture(data, format, kind=kind)


def sampler(**options: Unpack[SamplerOptions]) -> Sampler:
    """A sampler. See `Device.sampler`."""
    return device().sampler(**options)
