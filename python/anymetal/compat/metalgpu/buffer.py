"""Buffers, and their arithmetic."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import Buffer as _Buffer
from ... import ops
from .. import _runtime
from .utils import anyToNumpy

if TYPE_CHECKING:
    from .interface import Interface


def element_type(name: object) -> type[np.generic]:
    """The dtype on the device. "half" is float16 there, though `contents` shows it as int16."""
    return np.float16 if isinstance(name, str) and name == "half" else anyToNumpy(name)


class Buffer:
    """Made by an `Interface`."""

    def __init__(self, interface: "Interface", native: _Buffer) -> None:
        self.interface = interface
        self.bufType = np.dtype(np.int16) if native.dtype == np.float16 else native.dtype
        self._native: _Buffer | None = native
        self._assigned: Any = None
        self.bufNum = interface._register(self)

    @property
    def contents(self) -> NDArray[Any]:
        """A live view. It is made on demand, so that an unread buffer can stay on its GPU."""
        if self._assigned is not None:
            assigned: NDArray[Any] = self._assigned
            return assigned
        return _runtime.view(self._memory()).view(self.bufType)

    @contents.setter
    def contents(self, value: NDArray[Any]) -> None:
        self._assigned = value

    def release(self) -> None:
        """Frees the memory, once no view or launch uses it."""
        self._native, self._assigned = None, np.array([])

    def astype(self, targetType: object) -> "Buffer":
        return Buffer(self.interface, self._synchronized().astype(element_type(targetType)))

    def __add__(self, other: "Buffer") -> "Buffer":
        return self._combine(ops.add, other)

    def __sub__(self, other: "Buffer") -> "Buffer":
        return self._combine(ops.subtract, other)

    def __mul__(self, other: "Buffer") -> "Buffer":
        return self._combine(ops.multiply, other)

    def _combine(
        self, operation: Callable[[_Buffer, _Buffer], _Buffer], other: "Buffer"
    ) -> "Buffer":
        if not isinstance(other, Buffer):
            raise TypeError(f"[MetalGPU] A buffer combines only with a buffer, not with {other!r}")
        a, b = self._synchronized(), other._synchronized()
        if len(a) != len(b):
            raise AssertionError("[MetalGPU] Buffers must be of the same content size")
        if self.bufType != other.bufType:
            raise AssertionError("[MetalGPU] Buffers must be of the same data type")
        if a.dtype == np.bool_:  # As in C, by way of int.
            result = operation(a.astype(np.int32), b.astype(np.int32)).astype(np.bool_)
        elif a.dtype != b.dtype:  # Halves, and the bits of halves.
            result = operation(a.view(np.float16), b.view(np.float16))
        else:
            result = operation(a, b)
        return Buffer(self.interface, result)

    def _memory(self) -> _Buffer:
        if self._native is None:
            raise ValueError(f"[MetalGPU] Buffer {self.bufNum} was released")
        return self._native

    def _synchronized(self) -> _Buffer:
        """The memory, for a built-in operation, which would not wait for launches by itself."""
        self.interface._stream.finish()
        return self._memory()
