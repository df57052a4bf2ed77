"""Sends an operator's calls on "mps" tensors to the kernel that Python registered for MPS."""

import contextlib
import functools
import os
from typing import Any

import numpy as np
import torch

from .mode import Function, with_mode
from .placement import is_on_mps, tensors_in

# Every call passes this key just before that of its device, so no kernel for the CPU is displaced.
_ROUTING_KEY = "BackendSelect"
_SERVE_MPS = ("", "MPS", "Autograd", "Composite")


def install() -> None:
    register = torch.library.Library.impl

    @functools.wraps(register)
    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        if not callable(fn) or fn is torch.library.fallthrough_kernel:
            return register(library, op_name, fn, dispatch_key, **options)  # type: ignore[no-any-return]
        name = _qualified_name(library, op_name)
        if key == "CPU" and library.ns != "aten":
            fn = _refusing_mps(name, fn)
        elif key in _SERVE_MPS or key.startswith("Composite"):
            fn = with_mode(fn)
        register(library, op_name, fn, dispatch_key, **options)
        if key == "MPS" and not _takes_no_tensors(name):
            router = _router(name, fn, options.get("with_keyset", False))
            register(library, op_name, router, _ROUTING_KEY, **options | {"with_keyset": True})

    torch.library.Library.impl = impl


def _qualified_name(library: Any, operator: Any) -> str:
    name = operator if isinstance(operator, str) else operator.name()
    return name if "::" in name else f"{library.ns}::{name}"


def _takes_no_tensors(name: str) -> bool:
    """Such an operator is routed by its `device` argument, at the same key."""
    with contextlib.suppress(AttributeError):  # It may be defined later.
        utils = torch._library.utils
        return not utils.has_tensor_arg(utils.lookup_op(name)._schema)
    return False


def _has_mps_tensor(arguments: Any, keywords: Any) -> bool:
    return any(map(is_on_mps, tensors_in([*arguments, *keywords.values()])))


def _router(name: str, kernel: Function, takes_keys: bool) -> Function:
    def route(keys: Any, *arguments: object, **keywords: object) -> Any:
        keys = keys.remove(getattr(torch._C.DispatchKey, _ROUTING_KEY))
        if _has_mps_tensor(arguments, keywords):
            return kernel(*[keys] * takes_keys, *arguments, **keywords)
        operator = torch._library.utils.lookup_op(name)
        return operator.redispatch(keys, *_with_numbers_wrapped(operator, arguments), **keywords)

    return route


def _with_numbers_wrapped(operator: Any, arguments: Any) -> list[Any]:
    """A tensor that PyTorch made of a number reaches Python as that number, and must go back."""
    tensors = tensors_in(arguments)

    def wrapped(number: Any) -> Any:
        exact = torch.from_numpy(np.array(number))
        return exact.to(torch.result_type(tensors[0], number)) if tensors else exact

    return [
        wrapped(value)
        if isinstance(value, int | float | complex) and isinstance(formal.type, torch.TensorType)
        else value
        for formal, value in zip(operator._schema.arguments, arguments, strict=False)
    ]


def _refusing_mps(name: str, kernel: Function) -> Function:
    """A kernel for the CPU would pass a test that fails on a Mac."""

    @functools.wraps(kernel)
    def refusing(*arguments: object, **keywords: object) -> Any:
        may_fall_back = os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK", "0") != "0"
        if not may_fall_back and _has_mps_tensor(arguments, keywords):
            raise NotImplementedError(
                f"The operator '{name}' is not currently implemented for the MPS device"
            )
        return kernel(*arguments, **keywords)

    return refusing
