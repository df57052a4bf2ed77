"""The types of the arguments that a device's methods take."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, SupportsIndex, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Storage: TypeAlias = Literal["shared", "managed", "private"]
TextureKind: TypeAlias = Literal[
    "1d", "1d_array", "2d", "2d_array", "3d", "cube", "cube_array", "buffer"
]
CompareFunction: TypeAlias = Literal[
    "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"
]
Filter: TypeAlias = Literal["nearest", "linear"]
BorderColor: TypeAlias = Literal["transparent_black", "opaque_black", "opaque_white"]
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
    strict: bool


class SamplerOptions(TypedDict, total=False):
    """The keywords of `sampler`."""

    filter: Filter
    address: AddressMode | Sequence[AddressMode]
    coord: Literal["normalized", "pixel"]
    border_color: BorderColor
    min_filter: Filter | None
    mag_filter: Filter | None
    mip_filter: Filter | Literal["none"]
    compare_func: CompareFunction
    max_anisotropy: int
    reduction: Literal["weighted_average", "minimum", "maximum"]
    lod_clamp: tuple[float, float]
    lod_bias: float
