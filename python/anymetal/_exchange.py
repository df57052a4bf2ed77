"""Shares memory with other array libraries, by DLPack and by the CUDA array interface.

A NumPy array describes the memory in both directions. One with a GPU's address is never read.
"""

import contextlib
import sys
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Dtype
from ._errors import ArgumentError
from ._native import Buffer

_HOST, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
# The types of ml_dtypes, by DLPack's code and bits.
_NARROW_FLOATS = {
    (4, 16): "bfloat16",
    (7, 8): "float8_e3m4",
    (8, 8): "float8_e4m3",
    (9, 8): "float8_e4m3b11fnuz",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
}
_NARROW_CODES = {name: code for (code, _), name in _NARROW_FLOATS.items()}


class _Memory:
    """The base of an array over memory that `owner` keeps alive."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def import_array(data: Any) -> tuple[Array | Buffer, bool] | None:
    """Another library's array, in place, and whether it may be written. None for anything else."""
    try:
        if hasattr(data, "__dlpack__"):
            array, gpu = _from_dlpack(data)
        elif hasattr(data, "__cuda_array_interface__"):
            array, gpu = _from_cuda_interface(data)
        else:
            return None
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if _has_buffer_protocol(data):
            return None
        raise ArgumentError(
            f"cannot share the memory of a {type(data).__name__}: {error}"
        ) from None
    if gpu is None:
        return array, array.flags.writeable
    if not array.flags.c_contiguous:
        raise ArgumentError("an array on a GPU must be contiguous; make a contiguous copy of it")
    return _native._borrow(_native.device(f"cuda:{gpu}"), array), array.flags.writeable


def import_if_foreign(data: Any) -> Any:
    """As `import_array`, for reading. Buffers and NumPy's arrays stay as they are too."""
    imported = None if isinstance(data, Buffer | np.ndarray) else import_array(data)
    return data if imported is None else imported[0]


def _has_buffer_protocol(data: Any) -> bool:
    try:
        memoryview(data).release()
    except (BufferError, RuntimeError, TypeError, ValueError):
        return False
    return True


def _from_dlpack(data: Any) -> tuple[Array, int | None]:
    kind, gpu = data.__dlpack_device__()
    options: dict[str, object] = {"max_version": (1, 0)}
    if kind not in (_HOST, _PINNED, _CUDA, _MANAGED):
        # The host may reach the memory all the same, as it does that of MLX's arrays on Metal.
        options |= {"dl_device": (_HOST, 0), "copy": False}
    with _torch_device_guard(data):
        try:
            capsule = data.__dlpack__(**options)
        except TypeError:  # It is older than DLPack 1.
            capsule = data.__dlpack__()
    kind, address, is_read_only, element, shape, strides = _native._describe_tensor(capsule)
    if kind not in (_HOST, _PINNED, _CUDA, _MANAGED):
        raise ValueError(f"it is on a device of DLPack's type {kind}")
    dtype = _dtype_of(*element)
    steps = strides and tuple(stride * dtype.itemsize for stride in strides)
    array = _describe(address, is_read_only, tuple(shape), steps or None, dtype, capsule)
    if kind == _MANAGED and array.size:  # DLPack gives it no GPU's number.
        gpu = _native._locate_on_gpu(address, None)
    return array, gpu if kind in (_CUDA, _MANAGED) else None


def _torch_device_guard(data: Any) -> contextlib.AbstractContextManager[object]:
    """PyTorch exports a tensor only while its GPU is the current one."""
    torch: Any = sys.modules.get("torch")
    is_tensor = isinstance(data, getattr(torch, "Tensor", ()))
    return (
        torch.cuda.device(data.device) if is_tensor and data.is_cuda else contextlib.nullcontext()
    )


def _dtype_of(code: int, bits: int, lanes: int) -> Dtype:
    """An element that NumPy has no type for is given as its bytes."""
    size, spare_bits = divmod(bits * lanes, 8)
    if spare_bits or not size:
        raise ValueError(f"its elements of {bits * lanes} bits are not whole bytes")
    if lanes == 1 and (code, bits) in _NARROW_FLOATS:
        import ml_dtypes  # Slow to import, and few programs need it.

        dtype: Dtype = np.dtype(getattr(ml_dtypes, _NARROW_FLOATS[code, bits]))
        return dtype
    if lanes == 1 and code in _KINDS:
        with contextlib.suppress(TypeError):
            return np.dtype(f"{_KINDS[code]}{size}")
    return np.dtype(np.uint8 if size == 1 else (np.uint8, size))


def _from_cuda_interface(data: Any) -> tuple[Array, int | None]:
    """The interface names no GPU, and its stream may still be writing the array."""
    interface = data.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ValueError("it has a mask")
    if (stream := interface.get("stream")) == 0:
        raise ValueError("its stream is 0, which could mean either default stream")
    address, is_read_only = interface["data"]
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    array = _describe(address, is_read_only, shape, strides, np.dtype(interface["typestr"]), data)
    return array, _native._locate_on_gpu(address, stream) if array.size else None


def _describe(
    address: int,
    is_read_only: bool,
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    dtype: Dtype,
    owner: object,
) -> Array:
    if 0 in shape:  # Its address may be null.
        return np.empty(shape, dtype)
    interface = {"version": 3, "shape": shape, "strides": strides, "typestr": f"|V{dtype.itemsize}"}
    return np.asarray(_Memory(interface | {"data": (address, is_read_only)}, owner)).view(dtype)


def dlpack_device(buffer: Buffer) -> tuple[int, int]:
    back_end, _, index = buffer.device.id.partition(":")
    return (_CUDA, int(index or 0)) if back_end == "cuda" else (_HOST, 0)


def to_dlpack(buffer: Buffer, options: dict[str, Any]) -> object:
    """The work that wrote the buffer is waited for, so any stream may use it."""
    options.pop("stream", None)
    own = dlpack_device(buffer)
    target = tuple(options.pop("dl_device", None) or own)
    if target not in (own, (_HOST, 0)):
        raise BufferError(f"a buffer of {buffer.device.id} cannot be exported to {target}")
    if target[0] == _HOST:
        array = buffer.numpy()
    elif options.pop("copy", None):
        raise BufferError("a buffer on a GPU is exported in place; copy the result")
    else:
        array = _describe(_native._lend(buffer), False, buffer.shape, None, buffer.dtype, buffer)
    code = _NARROW_CODES.get(array.dtype.name)
    # NumPy 1 takes no options, and its readers send none that matter.
    given = {name: value for name, value in options.items() if value is not None}
    capsule = (array.view(f"u{array.itemsize}") if code else array).__dlpack__(**given)
    _native._relabel_tensor(capsule, target, code)
    return capsule


def cuda_interface(buffer: Buffer) -> dict[str, Any]:
    if dlpack_device(buffer)[0] != _CUDA:
        raise AttributeError(f"a buffer of {buffer.device.id} has no __cuda_array_interface__")
    data = _native._lend(buffer), False
    return {"version": 3, "shape": buffer.shape, "typestr": buffer.dtype.str, "data": data}
