"""Buffers, and the steps from source to pipeline."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..._types import Storage
from .. import _dispatch, _runtime

if TYPE_CHECKING:
    from ._device import Device

_STORAGES: tuple[Storage, ...] = ("shared", "managed", "private")
"""Indexed by the `STORAGE_` constants of `Buffer`."""


class MetalError(Exception):
    pass


class Buffer:
    """`size` bytes, which start as zeros."""

    STORAGE_SHARED = 0
    STORAGE_MANAGED = 1
    STORAGE_PRIVATE = 2

    def __init__(self, device: "Device", size: int, storage_mode: int = STORAGE_SHARED) -> None:
        self.device, self.size = device, size
        with _runtime.errors_as(MetalError, "Failed to create buffer: "):
            self._native = device._native.zeros(size, np.uint8, storage=_storage(storage_mode))

    @classmethod
    def from_numpy(
        cls, device: "Device", array: ArrayLike, storage_mode: int = STORAGE_SHARED
    ) -> Self:
        """A copy of an array's bytes, in row-major order."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        buffer = cls.__new__(cls)
        buffer.device, buffer.size = device, data.size
        with _runtime.errors_as(MetalError, "Failed to create buffer from numpy array: "):
            if storage_mode == cls.STORAGE_PRIVATE:
                buffer._native = device._native.array(data, storage="private")
            else:
                # As on a Mac, the bytes are in the host's memory; a GPU gets them when needed.
                buffer._native = device._native.empty(
                    data.size, np.uint8, storage=_storage(storage_mode)
                )
                buffer._native.numpy()[:] = data
        return buffer

    def to_numpy(self, dtype: DTypeLike, shape: Sequence[int] | None = None) -> NDArray[Any]:
        """A live view of the whole buffer."""
        if self._native.storage == "private":
            raise MetalError("Buffer has no CPU-accessible contents (private storage)")
        itemsize = np.dtype(dtype).itemsize
        count, rest = divmod(self._native.nbytes, itemsize)
        if rest:
            raise MetalError(
                f"Buffer length {self.size} is not a multiple of dtype itemsize {itemsize}"
            )
        if shape is not None and (wanted := math.prod(map(int, shape))) != count:
            raise MetalError(f"Shape {shape} has {wanted} elements, but buffer holds {count}")
        with _runtime.errors_as(MetalError):
            elements = _runtime.view(self._native).view(dtype)
        return elements if shape is None else elements.reshape(shape)

    def _element(self, dtype: DTypeLike, index: int | None) -> Any:
        elements, index = self.to_numpy(dtype), index or 0
        if not 0 <= index < len(elements):
            raise AssertionError(f"there is no element {index} among {len(elements)}")
        return elements[index]


def _storage(mode: int) -> Storage:
    if mode not in range(len(_STORAGES)):
        raise ValueError(
            f"Invalid storage_mode {mode}: Buffer has STORAGE_SHARED, _MANAGED and _PRIVATE"
        )
    return _STORAGES[mode]


class Library:
    def __init__(self, device: "Device", source: str) -> None:
        self.device = device
        with _runtime.errors_as(MetalError, "Failed to compile Metal library:\n"):
            self._native = device._native.compile(source)

    def make_function(self, name: str) -> "Function":
        return Function(self, name)


class Function:
    def __init__(self, library: Library, name: str) -> None:
        if name not in library._native:
            raise MetalError(f"Function '{name}' not found in library")
        self.library, self.name = library, name


class ComputePipelineState:
    def __init__(self, device: "Device", function: Function) -> None:
        self.device, self.function = device, function
        with _runtime.errors_as(MetalError, "Failed to create compute pipeline state: "):
            self._pipeline = _dispatch.build(function.library._native[function.name])
