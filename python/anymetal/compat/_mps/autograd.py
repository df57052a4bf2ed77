"""Keeps the "mps" device in sight of a program's own backward functions."""

import functools
import inspect
from typing import Any

import torch
import torch.utils.checkpoint

from .mode import Function, with_mode
from .placement import is_on_mps, mark, tensors_in

_ON_MPS = "_anymetal_outputs_on_mps"


def install() -> None:
    torch.autograd._engine_run_backward = with_mode(torch.autograd._engine_run_backward)
    function, node = torch.autograd.Function, torch.autograd.function.BackwardCFunction
    function.apply = classmethod(_noting_outputs(inspect.getattr_static(function, "apply")))
    for name in "apply", "apply_boxed":
        if hasattr(node, name):
            setattr(node, name, _marking_gradients(getattr(node, name)))
    # A checkpoint compares each tensor's device at two times, and the mode may be on at only one.
    checks = getattr(torch.utils.checkpoint, "_allowed_determinism_checks_to_fns", {})
    checks |= {name: with_mode(check) for name, check in checks.items()}


def _noting_outputs(class_method: Any) -> Function:
    def noting(cls: type, /, *arguments: object, **keywords: object) -> Any:
        result = class_method.__get__(None, cls)(*arguments, **keywords)
        for output in filter(is_on_mps, tensors_in([result])):
            if isinstance(output.grad_fn, torch.autograd.function.BackwardCFunction):
                setattr(output.grad_fn, _ON_MPS, True)
        return result

    return noting


def _marking_gradients(apply: Function) -> Function:
    """PyTorch's own backward functions made them, out of the mode's sight."""

    @functools.wraps(apply)
    def marking(node: Any, *gradients: object) -> Any:
        if hasattr(node, _ON_MPS):
            for gradient in tensors_in(gradients):
                mark(gradient)
        return apply(node, *gradients)

    return marking
