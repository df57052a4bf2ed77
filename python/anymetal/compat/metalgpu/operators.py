"""Mathematical functions of buffers. Each returns a new one of the same type."""

from collections.abc import Callable

import numpy as np

from ... import Buffer as _Buffer
from ... import ops
from .buffer import Buffer


def sqrt(buf: Buffer) -> Buffer:
    return _apply(ops.sqrt, buf)


def cos(buf: Buffer) -> Buffer:
    return _apply(ops.cos, buf)


def sin(buf: Buffer) -> Buffer:
    return _apply(ops.sin, _floats(buf))


def tan(buf: Buffer) -> Buffer:
    return _apply(ops.tan, _floats(buf))


def _floats(buffer: Buffer) -> Buffer:
    if buffer.bufType != np.float32:
        raise TypeError("[MetalGPU] Buffer data type must be float or double")
    return buffer


def _apply(function: Callable[[_Buffer], _Buffer], buffer: Buffer) -> Buffer:
    values = buffer._synchronized()
    if values.dtype.kind == "f":
        return Buffer(buffer.interface, function(values))
    return Buffer(buffer.interface, function(values.astype(np.float32)).astype(values.dtype))
