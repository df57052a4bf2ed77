"""The bytes of the objects that programs pass where C takes a pointer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .objc import varlist


def as_bytes(data: Any) -> NDArray[np.uint8]:
    """The memory of a contiguous object with the buffer protocol."""
    return np.frombuffer(data, np.uint8)


def pointed_at(data: object, length: int) -> NDArray[np.uint8]:
    """What PyObjC passes for a pointer and a length, without a copy."""
    memory = as_bytes(data.as_buffer(length) if isinstance(data, varlist) else data)
    if not 0 <= length <= memory.size:
        raise ValueError(f"the length is {length}, but the data has {memory.size} bytes")
    return memory[:length]
