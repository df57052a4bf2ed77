"""Built-in operations on buffers, run on the buffers' device.

Each returns when its result is visible. The result is a new buffer, or `out` if that is given,
which may overlap the operands. Nothing is converted or broadcast unasked, except for plain
numbers, which must fit the buffer's dtype. Integers wrap around.
"""

import typing as _typing

import numpy as _np
from numpy.typing import DTypeLike as _DTypeLike

from . import _native
from ._native import Buffer as _Buffer

__all__ = [
    "add",
    "cast",
    "cos",
    "divide",
    "fill",
    "matmul",
    "multiply",
    "negate",
    "sin",
    "sqrt",
    "subtract",
    "sum",
    "tan",
]

_Number: _typing.TypeAlias = float | _np.number[_typing.Any] | _np.bool_
_Operand: _typing.TypeAlias = _Buffer | _Number


def add(a: _Operand, b: _Operand, *, out: _Buffer | None = None) -> _Buffer:
    """`a + b`, element by element."""
    return _native._binary("add", a, b, out)


def subtract(a: _Operand, b: _Operand, *, out: _Buffer | None = None) -> _Buffer:
    """`a - b`, element by element."""
    return _native._binary("subtract", a, b, out)


def multiply(a: _Operand, b: _Operand, *, out: _Buffer | None = None) -> _Buffer:
    """`a * b`, element by element."""
    return _native._binary("multiply", a, b, out)


def divide(a: _Operand, b: _Operand, *, out: _Buffer | None = None) -> _Buffer:
    """`a / b`, element by element, for floating-point buffers."""
    return _native._binary("divide", a, b, out)


def negate(a: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """`-a`."""
    return _native._unary("negate", a, out)


def sqrt(a: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """The square root of each element of a floating-point buffer."""
    return _native._unary("sqrt", a, out)


def sin(a: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """The sine of each element of a floating-point buffer."""
    return _native._unary("sin", a, out)


def cos(a: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """The cosine of each element of a floating-point buffer."""
    return _native._unary("cos", a, out)


def tan(a: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """The tangent of each element of a floating-point buffer."""
    return _native._unary("tan", a, out)


def matmul(a: _Buffer, b: _Buffer, *, out: _Buffer | None = None) -> _Buffer:
    """`a @ b`, for matrices and vectors."""
    return _native._matmul(a, b, out)


def cast(a: _Buffer, dtype: _DTypeLike, *, out: _Buffer | None = None) -> _Buffer:
    """A copy converted to `dtype`. Floats become integers by truncating and clamping."""
    return _native._cast(a, dtype, out)


def fill(a: _Buffer, number: _Number) -> None:
    """Sets every element to `number`."""
    _native._fill(a, number)


def sum(a: _Buffer) -> int | float:
    """The sum of all elements, computed in 64 bits for integers and in float32 otherwise."""
    return _native._sum(a)
