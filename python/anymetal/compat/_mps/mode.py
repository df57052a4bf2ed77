"""Sees each call of PyTorch's functions, and puts its results on the device that a Mac would."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device

from .placement import DEVICE, is_in_use, is_on_mps, mark, memory, names_mps, tensors_in

Function = Callable[..., Any]

# These refuse tensors of two devices. Many others do too, and some, such as indexing, do not.
_ONE_DEVICE_NAMES = """add addcdiv addcmul addmm allclose baddbmm batch_norm bmm cat concat conv1d
    conv2d conv3d cross_entropy div dot einsum embedding eq equal gather ge group_norm gt iadd imul
    index_add index_select isclose isub itruediv layer_norm le lerp linear lt masked_fill matmul
    maximum minimum mm mse_loss mul mv ne pow radd rmul rsub scaled_dot_product_attention scatter
    scatter_add stack sub truediv where"""
_NEED_ONE_DEVICE = frozenset(_ONE_DEVICE_NAMES.split())
_MAY_SHARE_MEMORY = (torch.as_tensor, torch.asarray)


class _Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __torch_function__(
        self, func: Function, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        if handler := _HANDLERS.get(func):
            return handler(func, *args, **kwargs or {})
        # Most calls are of a test's reference on the CPU, which should not be slowed much.
        if not (kwargs or is_in_use() or torch.utils._device.CURRENT_DEVICE):
            return func(*args)
        return _call(func, args, kwargs or {})


def install() -> None:
    _Mode().__enter__()
    # A mode belongs to one thread.
    thread: Any = threading.Thread
    thread._bootstrap_inner = with_mode(thread._bootstrap_inner)


def with_mode(function: Function) -> Function:
    """For a program's code that PyTorch calls, since the mode is off within each call it sees."""

    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> Any:
        modes = torch.overrides._get_current_function_mode_stack()
        if any(isinstance(mode, _Mode) for mode in modes):
            return function(*arguments, **keywords)
        with _Mode():
            return function(*arguments, **keywords)

    return call


def _call(function: Function, arguments: Any, keywords: Any) -> Any:
    device = keywords.get("device")
    if device is None and function in torch.utils._device._device_constructors():
        device = torch.utils._device.CURRENT_DEVICE
    if device is not None and not _is_library_operator(function):
        return _create(function, device, arguments, keywords)

    inputs = tensors_in((*arguments, *keywords.values()))
    elsewhere = [tensor for tensor in inputs if not is_on_mps(tensor)]
    if len(elsewhere) == len(inputs):
        return function(*arguments, **keywords)
    name = getattr(function, "__name__", "").strip("_")
    if name in _NEED_ONE_DEVICE and any(tensor.dim() for tensor in elsewhere):
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{DEVICE} and {elsewhere[0].device}, in {name}"
        )
    result = function(*arguments, **keywords)
    for output in tensors_in([result]):
        if not any(memory(output) is memory(tensor) for tensor in elsewhere):
            mark(output)
    return result


def _is_library_operator(function: Function) -> bool:
    """Such an operator's own kernel is given its `device` argument."""
    is_operator = isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
    return is_operator and not str(function).startswith("aten.")


def _create(function: Function, device: object, arguments: Any, keywords: Any) -> Any:
    to_mps = names_mps(device)
    result = function(*arguments, **keywords | {"device": "cpu" if to_mps else device})
    if function in _MAY_SHARE_MEMORY and is_on_mps(result) != to_mps:
        return _arrived(result.clone(), to_mps)
    if to_mps:
        for output in tensors_in([result]):
            mark(output)
    return result


def _moved(source: Any, result: Any, to_mps: bool) -> Any:
    """`result` is what the CPU made of a request to move `source`, and may be `source` itself."""
    if is_on_mps(source) == to_mps:
        return _like(result, source)
    return _arrived(result.clone() if memory(result) is memory(source) else result, to_mps)


def _arrived(copy: Any, on_mps: bool) -> Any:
    """Two devices share no memory, so the gradient that goes back is a copy too."""
    if on_mps:
        mark(copy)
    if copy.grad_fn:
        copy.grad_fn.register_hook(_unmarked_copies)
    return copy


def _unmarked_copies(gradients: tuple[Any, ...], _: object) -> tuple[Any, ...]:
    with torch._C.DisableTorchFunction():
        return tuple(None if each is None else each.clone() for each in gradients)


def _to(function: Function, tensor: Any, /, *arguments: Any, **keywords: Any) -> Any:
    named = next((name for name in ("device", "other", "tensor") if name in keywords), None)
    target = keywords[named] if named else arguments[0] if arguments else None
    if isinstance(target, torch.Tensor):
        to_mps = is_on_mps(target)
    elif isinstance(target, str | torch.device) or type(target) is int:
        if to_mps := names_mps(target):
            keywords |= {named: "cpu"} if named else {}
            arguments = arguments if named else ("cpu", *arguments[1:])
    else:
        to_mps = is_on_mps(tensor)
    return _moved(tensor, function(tensor, *arguments, **keywords), to_mps)


def _cpu(function: Function, tensor: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return _moved(tensor, function(tensor, *arguments, **keywords), to_mps=False)


def _like(result: Any, model: Any) -> Any:
    if result is not None and is_on_mps(model):
        mark(result)
    return result


def _answering(answer: object) -> Function:
    return lambda function, tensor: answer if is_on_mps(tensor) else function(tensor)


def _to_numpy(function: Function, tensor: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not is_on_mps(tensor):
        return function(tensor, *arguments, **keywords)
    if keywords.get("force"):
        return function(tensor, *arguments, **keywords).copy()
    raise TypeError(
        f"can't convert {DEVICE} device type tensor to numpy. Use Tensor.cpu() to copy it first"
    )


def _represent(function: Function, tensor: Any, /, **keywords: Any) -> Any:
    text = function(tensor, **keywords)
    return f"{text.removesuffix(')')}, device='{DEVICE}')" if is_on_mps(tensor) else text


def _gradients(
    function: Function, outputs: Any, inputs: Any, /, *rest: Any, **keywords: Any
) -> Any:
    gradients = function(outputs, inputs, *rest, **keywords)
    for gradient, tensor in zip(gradients, inputs, strict=False):
        if isinstance(tensor, torch.Tensor):
            _like(gradient, tensor)
    return gradients


def _register_hook(function: Function, tensor: Any, hook: Function) -> Any:
    if not is_on_mps(tensor):
        return function(tensor, hook)

    @functools.wraps(hook)
    def marking(gradient: Any) -> Any:
        if gradient is not None:
            mark(gradient)
        return hook(gradient)

    return function(tensor, marking)


def _pack_sequence(function: Function, data: Any, /, *arguments: Any, **keywords: Any) -> Any:
    packed, batch_sizes = function(data, *arguments, **keywords)
    return _like(packed, data), batch_sizes


def _parse_to(function: Function, /, *arguments: Any, **keywords: Any) -> Any:
    """It reads the arguments of `Module.to`."""
    device, *rest = function(*arguments, **keywords)
    return DEVICE if any(map(is_on_mps, tensors_in(arguments))) else device, *rest


_HANDLERS: dict[object, Function] = {
    torch.Tensor.device.__get__: _answering(DEVICE),
    torch.Tensor.is_mps.__get__: _answering(True),
    torch.Tensor.is_cpu.__get__: _answering(False),
    torch.Tensor.grad.__get__: lambda function, tensor: _like(function(tensor), tensor),
    torch.Tensor.get_device: _answering(0),
    torch.Tensor.to: _to,
    torch.Tensor.type_as: _to,
    torch.Tensor.cpu: _cpu,
    torch.Tensor.numpy: _to_numpy,
    torch.Tensor.__array__: _to_numpy,
    torch.Tensor.__repr__: _represent,
    torch.Tensor.register_hook: _register_hook,
    torch.autograd.grad: _gradients,
    torch._pack_padded_sequence: _pack_sequence,
    torch._C._nn._parse_to: _parse_to,
    torch.device: lambda function, /, *arguments, **keywords: function(*arguments, **keywords),
}
