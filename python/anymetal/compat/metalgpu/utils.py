"""The element types, each of which has several names."""

import ctypes
from typing import Any, NamedTuple

import numpy as np


class _Type(NamedTuple):
    metal: str
    numpy: type[np.generic]
    c: type
    aliases: tuple[object, ...] = ()


_TYPES = (
    _Type("int", np.int32, ctypes.c_int32, ("int32", int)),
    _Type("float", np.float32, ctypes.c_float, ("float32", float, np.float64)),
    _Type("half", np.int16, ctypes.c_int16, ("short", np.float16)),
    _Type("bool", np.bool_, ctypes.c_bool, (np.int8, bool)),
    _Type("long", np.int64, ctypes.c_int64, ("int64", "int64_t")),
    _Type("uint64_t", np.uint64, ctypes.c_uint64, ("uint64", "unsigned long")),
    _Type("uint32_t", np.uint32, ctypes.c_uint32, ("uint32", "uint", "unsigned int")),
    _Type("uint16_t", np.uint16, ctypes.c_uint16, ("uint16", "ushort", "unsigned short")),
)
_BY_NAME = {name: row for row in _TYPES for name in (row.metal, row.numpy, row.c, *row.aliases)}


def _find(name: Any) -> _Type:
    if isinstance(name, np.dtype):
        # A list of Python's ints makes an int64 array, and kernels read it as `int`.
        name = "int" if name == np.int64 else np.dtype(name.str).type
    if not isinstance(name, str | type) or name not in _BY_NAME:
        raise TypeError("[MetalGPU] Unsupported data type")
    return _BY_NAME[name]


def anyToMetal(receivedType: object) -> str:
    return _find(receivedType).metal


def anyToCtypes(receivedType: object) -> type:
    return _find(receivedType).c


def anyToNumpy(receivedType: object) -> type[np.generic]:
    return _find(receivedType).numpy
