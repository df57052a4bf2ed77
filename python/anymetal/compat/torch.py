"""PyTorch's `torch.mps.compile_shader`, on anymetal's default device.

Tensors are on the CPU, on "mps" or, for the `cuda` device, on its GPU, and are changed in place.
"""

import functools
import math
import os
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import Buffer, CompileError, ComputeEncoder, Kernel, Library, _arrays, _origins
from . import _frameworks, _runtime

__all__ = ["compile_shader", "install"]

_CASTS = {"fp16": "float16", "bf16": "bfloat16"} | {
    name: name for name in ("int32", "int16", "int8", "uint8")
}

# The layout of `ErrorMessages`, in PyTorch's <c10/metal/error.h>.
_ERROR = np.dtype(
    [("file", "S128"), ("func", "S128"), ("text", "S250"), ("line", "u4")], align=True
)
_ERRORS = np.dtype([("count", "u4"), ("errors", _ERROR, 30)], align=True)

_Placing = Callable[[Any], bool]
"""Says whether a kernel may use a tensor's memory."""


def compile_shader(source: str) -> Any:
    """An object whose attributes are the kernels of `source`. An error in it is a SyntaxError."""
    return _compile_shader(source, is_on_device=lambda _: True)


@functools.cache
def install() -> None:
    """Gives PyTorch an "mps" device, whose shaders run on the default device.

    It does nothing where PyTorch has Apple's Metal, unless `ANYMETAL_DEVICE` names another device.
    """
    import torch

    has_metal = torch.backends.mps.is_available()
    if _frameworks.is_left_to_metal("PyTorch", has_metal):
        return
    if not has_metal:
        from . import _mps

        _mps.install()

    def is_on_device(tensor: Any) -> bool:
        return bool(tensor.is_mps)

    torch.mps.compile_shader = functools.partial(_compile_shader, is_on_device=is_on_device)
    if hasattr(torch.mps, "load_metallib"):
        torch.mps.load_metallib = functools.partial(_load_metallib, is_on_device=is_on_device)


def _compile_shader(source: str, *, is_on_device: _Placing) -> Any:
    import torch

    try:
        library = _runtime.default_device().compile(
            _origins.with_line_directives(source, _origins.callers(), "<shader>"),
            include_dirs=pathlib.Path(torch.__file__).parent / "include",
            math="safe" if os.environ.get("PYTORCH_MPS_FAST_MATH", "0") == "0" else "fast",
            language_version=_frameworks.language_version(source),
        )
    except CompileError as error:
        raise SyntaxError(str(error)) from None
    return _Shaders(library, is_on_device, not _frameworks.reads_asked_group_size(source))


def _load_metallib(source: bytes | bytearray | os.PathLike[str], *, is_on_device: _Placing) -> Any:
    data = source if isinstance(source, bytes | bytearray) else pathlib.Path(source).read_bytes()
    return _Shaders(_runtime.default_device().load_bytes(data), is_on_device, False)


class _Shaders:
    def __init__(self, library: Library, is_on_device: _Placing, may_resize_groups: bool) -> None:
        self._library = library
        self._options = is_on_device, may_resize_groups

    def __getattr__(self, name: str) -> "_Shader":
        if name.startswith("__"):  # `copy` asks for these before there is a library.
            raise AttributeError(name)
        return _Shader(self._library[name], *self._options)

    def __dir__(self) -> list[str]:
        return self._library.names


class _Shader:
    def __init__(self, kernel: Kernel, is_on_device: _Placing, may_resize_groups: bool) -> None:
        self._kernel = kernel
        self._is_on_device = is_on_device
        self._may_resize_groups = may_resize_groups
        self.max_threads_per_threadgroup = kernel.max_threads_per_group
        self.thread_execution_width = kernel.execution_width
        self.static_thread_group_memory_length = kernel.static_threadgroup_memory

    def __call__(
        self,
        *arguments: Any,
        threads: int | Sequence[int] | None = None,
        group_size: int | Sequence[int] | None = None,
        arg_casts: str | Mapping[int, str] | None = None,
        error_buf_idx: int | None = None,
    ) -> None:
        import torch

        if threads is None:
            threads = next((each.numel() for each in arguments if _is_tensor(each)), None)
        if threads is None:
            raise RuntimeError("without a tensor among the arguments, threads= is needed")
        grid = np.atleast_1d(threads).tolist()
        if group_size is None:
            group_size = [self.max_threads_per_threadgroup, 1, 1][: len(grid)]
            if not self._may_resize_groups:
                group_size = [min(sizes) for sizes in zip(group_size, grid, strict=True)]
        elif np.size(group_size) != len(grid):
            raise RuntimeError("threads and group_size must have the same number of dimensions")
        if self._may_resize_groups:
            asked = np.atleast_1d(group_size).tolist()
            if math.prod(asked) <= self.max_threads_per_threadgroup:
                group_size = _frameworks.steady_group_size(self._kernel, grid, asked)
        if 0 in grid:
            return

        device = self._kernel.device
        values = [self._checked(index, argument) for index, argument in enumerate(arguments)]
        commands, memory = device.command_queue().command_buffer(), _Memory(self._kernel)
        with torch._C.DisableTorchFunction():
            with commands.compute() as encoder:
                encoder.set_kernel(self._kernel)
                for index, value in enumerate(values):
                    cast = arg_casts.get(index) if isinstance(arg_casts, Mapping) else arg_casts
                    _bind(encoder, memory, index, value, cast)
                if error_buf_idx is not None:
                    errors = device.zeros(_ERRORS.itemsize, np.uint8)
                    encoder.set_buffer(error_buf_idx, errors)
                encoder.dispatch_threads(grid, group_size)
            commands.commit()
            commands.wait()
            memory.copy_back()
        if error_buf_idx is not None and (report := errors.numpy().view(_ERRORS)[0])["count"]:
            kind = getattr(torch, "AcceleratorError", RuntimeError)
            raise kind(report["errors"][0]["text"].decode(errors="replace"))

    def _checked(self, index: int, argument: Any) -> Any:
        """As in PyTorch, only a scalar may be on the CPU, and it is passed by value."""
        if _is_tensor(argument) and not self._is_on_device(argument):
            if argument.dim():
                raise RuntimeError(f"Passed CPU tensor to MPS op, as argument {index}")
            is_double = argument.is_floating_point() and argument.element_size() == 8
            return argument.float() if is_double else argument.clone()
        return argument


class _Memory:
    """Makes buffers of one launch's tensors."""

    def __init__(self, kernel: Kernel) -> None:
        self._device = kernel.device
        self._copies: dict[int, tuple[Any, Any]] = {}

    def buffer(self, tensor: Any) -> Buffer:
        """As in PyTorch, a kernel sees the memory that a tensor spans, whatever its strides."""
        import torch

        steps = zip(tensor.shape, tensor.stride(), strict=True)
        span = (1 + sum((length - 1) * step for length, step in steps)) * bool(tensor.numel())
        storage = tensor.untyped_storage()
        if tensor.is_mps:  # It is on Apple's GPU, and the kernel is not.
            if storage.data_ptr() not in self._copies:
                self._copies[storage.data_ptr()] = storage, storage.cpu()
            _, storage = self._copies[storage.data_ptr()]
        size = tensor.element_size()
        flat = torch.empty(0, dtype=torch.uint8, device=storage.device)
        return self._device.wrap(flat.set_(storage, tensor.storage_offset() * size, [span * size]))

    def copy_back(self) -> None:
        for storage, copy in self._copies.values():
            storage.copy_(copy)


def _bind(
    encoder: ComputeEncoder, memory: _Memory, index: int, argument: Any, cast: str | None
) -> None:
    items = list(argument) if isinstance(argument, list | tuple) else [argument]
    if _is_tensor(argument):
        encoder.set_buffer(index, memory.buffer(argument))
    elif items and all(map(_is_tensor, items)):
        buffers = [memory.buffer(each) for each in items]
        for buffer in buffers:
            encoder.use_buffer(buffer)
        encoder.set_bytes(index, np.array([each.address for each in buffers], np.uint64))
    elif items and all(isinstance(each, int | float) for each in items):
        encoder.set_bytes(index, _numbers(items, cast).tobytes())
    else:
        raise RuntimeError(f"argument {index} is no tensor, number or list of them: {argument!r}")


def _is_tensor(value: object) -> bool:
    return hasattr(value, "as_strided")


def _numbers(items: list[Any], cast: str | None) -> _arrays.Array:
    is_real = isinstance(items[0], float)
    if not is_real and any(isinstance(each, float) for each in items):
        raise RuntimeError(f"a list that starts with an int holds only ints, unlike {items}")
    if cast is not None and cast not in _CASTS:
        raise RuntimeError(f"arg_casts takes {', '.join(_CASTS)}, not {cast!r}")
    # A cast applies only to numbers of its own kind.
    if cast and ("float" in _CASTS[cast]) == is_real:
        return np.array(items, _arrays.dtype_named(_CASTS[cast]))
    return np.array(items, np.float32 if is_real else np.int64)
