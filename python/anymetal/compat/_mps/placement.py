"""Which tensors are on "mps". The mark is on the storage, so views and parameters share it."""

import weakref
from collections.abc import Iterable
from typing import Any

import torch

DEVICE = torch.device("mps", 0)

# By identity, since a tensor's `==` compares its elements.
_marked: dict[int, weakref.ref[Any]] = {}


def names_mps(device: object) -> bool:
    if isinstance(device, str):
        return device in ("mps", "mps:0")
    return isinstance(device, torch.device) and device.type == "mps" and not device.index


def tensors_in(values: Iterable[object]) -> list[Any]:
    tensors = []
    for value in values:
        if isinstance(value, torch.Tensor):
            tensors.append(value)
        # A long list of numbers is not searched.
        elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
            tensors += tensors_in(value)
    return tensors


def memory(tensor: Any) -> Any:
    """A tensor's storage, or the tensor itself if it has none, as when it is sparse."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if torch._C._has_storage(tensor) else tensor


def is_in_use() -> bool:
    return bool(_marked)


def is_on_mps(tensor: Any) -> bool:
    return bool(_marked) and id(memory(tensor)) in _marked


def mark(tensor: Any) -> None:
    with torch._C.DisableTorchFunction():
        if tensor.dtype in (torch.float64, torch.complex128):
            raise TypeError(f"the MPS framework doesn't support {tensor.dtype}; use 32-bit floats")
        if tensor.is_cpu:
            mark_memory(memory(tensor))


def mark_memory(storage: Any) -> Any:
    key, forget = id(storage), _marked.pop
    if key not in _marked:
        _marked[key] = weakref.ref(storage, lambda _: forget(key, None))
    return storage


def allocated_bytes() -> int:
    storages = [reference() for reference in _marked.copy().values()]
    return sum(each.nbytes() for each in storages if isinstance(each, torch.UntypedStorage))
