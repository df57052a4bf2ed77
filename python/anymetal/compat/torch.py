"""PyTorch's `torch.mps.compile_shader`, on anymetal's default device.

Tensors are on the CPU or, for the `cuda` device, on its GPU, and are changed in place.
"""

import math
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import Buffer, CompileError, ComputeEncoder, Kernel, Library, _arrays
from . import _runtime

__all__ = ["compile_shader"]

_CASTS = {"fp16": "float16", "bf16": "bfloat16"} | {
    name: name for name in ("int32", "int16", "int8", "uint8")
}


def compile_shader(source: str) -> Any:
    """An object whose attributes are the kernels of `source`. An error in it is a SyntaxError."""
    import torch

    headers = pathlib.Path(torch.__file__).parent / "include"
    try:
        library = _runtime.default_device().compile(source, include_dirs=headers, math="safe")
    except CompileError as error:
        raise SyntaxError(str(error)) from None
    return _Shaders(library)


class _Shaders:
    def __init__(self, library: Library) -> None:
        self._library = library

    def __getattr__(self, name: str) -> "_Shader":
        return _Shader(self._library[name])

    def __dir__(self) -> list[str]:
        return self._library.names


class _Shader:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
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
        if error_buf_idx is not None:
            raise NotImplementedError("anymetal has no error buffer; leave error_buf_idx out")
        if threads is None:
            threads = next((each.numel() for each in arguments if _is_tensor(each)), None)
        if threads is None:
            raise RuntimeError("without a tensor among the arguments, threads= is needed")
        grid = np.atleast_1d(threads).tolist()
        if group_size is None:
            group_size = [max(1, min(grid[0], self.max_threads_per_threadgroup))]
        elif np.size(group_size) != len(grid):
            raise RuntimeError("threads and group_size must have the same number of dimensions")

        commands = self._kernel.device.command_queue().command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(self._kernel)
            for index, argument in enumerate(arguments):
                cast = arg_casts.get(index) if isinstance(arg_casts, Mapping) else arg_casts
                self._bind(encoder, index, argument, cast)
            encoder.dispatch_threads(grid, group_size)
        commands.commit()
        commands.wait()

    def _bind(self, encoder: ComputeEncoder, index: int, argument: Any, cast: str | None) -> None:
        items = list(argument) if isinstance(argument, list | tuple) else [argument]
        if _is_tensor(argument):
            encoder.set_buffer(index, self._storage(argument))
        elif items and all(map(_is_tensor, items)):
            buffers = [self._storage(each) for each in items]
            for buffer in buffers:
                encoder.use_buffer(buffer)
            encoder.set_bytes(index, np.array([each.address for each in buffers], np.uint64))
        elif items and all(isinstance(each, int | float) for each in items):
            encoder.set_bytes(index, _numbers(items, cast).tobytes())
        else:
            raise RuntimeError(
                f"argument {index} is no tensor, number or list of them: {argument!r}"
            )

    def _storage(self, tensor: Any) -> Buffer:
        """As in PyTorch, a kernel sees the memory that a tensor spans, whatever its strides."""
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        span = 1 + sum((length - 1) * step for length, step in steps)
        flat = tensor.detach().as_strided([span * bool(math.prod(tensor.shape))], [1])
        return self._kernel.device.wrap(flat)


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
