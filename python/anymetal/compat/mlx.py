"""MLX's `mx.fast.metal_kernel`, on anymetal's default device.

Inputs are MLX's arrays or any others. An output is MLX's if its dtype is, and else NumPy's.
"""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ArgumentError, Buffer, Device, Library, _arrays, _exchange, _library_cache, _origins
from .._arrays import Array, Dtype
from . import _frameworks, _mlx_gpu, _mlx_source, _runtime

__all__ = ["install", "metal_kernel"]

_TYPES = {
    "bool": "bool",
    "float16": "float16_t",
    "bfloat16": "bfloat16_t",
    "float32": "float",
    "complex64": "complex64_t",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
# MLX puts shorter inputs in the constant address space.
_MIN_DEVICE_ELEMENTS = 8
# MLX's arrays on Metal are aligned for any vector, and those on the CPU are not.
_ALIGNMENT = 16

_libraries = _library_cache.LibraryCache(4096)


@functools.cache
def install() -> None:
    """Makes MLX report a GPU with Metal, and run its custom kernels on the default device.

    It does nothing where MLX has Apple's Metal, unless `ANYMETAL_DEVICE` names another device.
    """
    core: Any = importlib.import_module("mlx.core")
    has_metal = core.metal.is_available()
    if _frameworks.is_left_to_metal("MLX", has_metal):
        return
    core.fast.metal_kernel = metal_kernel
    # A kernel needs its inputs' values at once, and a function that is being traced has none.
    core.disable_compile()
    core.enable_compile = lambda: None
    if not has_metal:
        core.metal.is_available = lambda: True
        core.metal.device_info = _mlx_gpu.device_info
        if core.default_device() != core.gpu:
            _mlx_gpu.install(core)


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    header: str = "",
    ensure_row_contiguous: bool = True,
    atomic_outputs: bool = False,
    compile_options: Mapping[str, str] | None = None,
) -> Callable[..., list[Any]]:
    """A kernel made of the function body `source`. Its arguments are those of MLX's function."""
    if not output_names:
        raise ValueError("a kernel needs at least one output")
    math: Any = (compile_options or {}).get("math_mode", "safe")
    callers = _origins.callers()
    may_resize_groups = not _frameworks.reads_asked_group_size(source)

    def call(
        *,
        inputs: Sequence[Any],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[Any],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Sequence[tuple[str, Any]] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        stream: object = None,
    ) -> list[Any]:
        for what, given, names in [
            ("inputs", inputs, input_names),
            ("output_shapes", output_shapes, output_names),
            ("output_dtypes", output_dtypes, output_names),
        ]:
            if len(given) != len(names):
                raise ValueError(f"{name} takes {len(names)} {what}, but got {len(given)}")
        if len(grid) != len(threadgroup):
            raise ValueError(f"{name}: grid {grid} and threadgroup {threadgroup} differ in length")
        device = _runtime.default_device()
        bindings = []
        for input_name, value in zip(input_names, inputs, strict=True):
            bindings += _input(input_name, _array(value), source, ensure_row_contiguous)
        dtypes = [_dtype(dtype) for dtype in output_dtypes]
        outputs = []
        for output_name, shape, dtype in zip(output_names, output_shapes, dtypes, strict=True):
            element = f"atomic<{_type(dtype)}>" if atomic_outputs else _type(dtype)
            outputs.append(_output(device, shape, dtype, init_value))
            bindings.append((f"device {element}* {output_name}", outputs[-1]))
        parameters, arguments = zip(*bindings, strict=True)
        instance = tuple(_template_parameter(*each) for each in template or ())

        def text() -> str:
            return _mlx_source.text(name, header, source, instance, parameters, callers)

        if verbose:
            print(f"Generated source code for `{name}`:\n{text()}")
        if 0 not in grid:
            try:
                key = device, name, header, source, instance, parameters, math
                library = _libraries.get(key, lambda: _compile(device, text(), math))
                kernel = library[_mlx_source.host_name(name)]
                group_size = [min(sizes) for sizes in zip(threadgroup, grid, strict=True)]
                if may_resize_groups:
                    group_size = _frameworks.steady_group_size(kernel, grid, threadgroup)
                kernel(*arguments, threads=grid, group_size=group_size)
            except ArgumentError as error:
                raise ValueError(f"{name}: {error}") from None
        results = [
            _like(output.numpy().view(dtype).reshape(shape), given)
            for output, dtype, shape, given in zip(
                outputs, dtypes, output_shapes, output_dtypes, strict=True
            )
        ]
        return _without_gradient(name, inputs, results)

    return call


def _is_mlx(value: object) -> bool:
    return type(value).__module__.startswith("mlx.")


def _dtype(dtype: Any) -> Dtype:
    name = str(dtype).removeprefix("mlx.core.") if _is_mlx(dtype) else np.dtype(dtype).name
    return _arrays.dtype_named(name)


def _type(dtype: Dtype) -> str:
    if dtype.name not in _TYPES:
        raise ValueError(f"Metal has no type for {dtype}")
    return _TYPES[dtype.name]


def _array(value: Any) -> Array:
    if isinstance(value, int | float | list | tuple):
        return _arrays.contiguous(value, None)
    if _is_mlx(value):
        core = importlib.import_module("mlx.core")
        core.eval(value)  # An error of MLX's own is then raised as it is.
        if value.dtype == core.bfloat16:  # Not every version of MLX can export that type.
            return _array(value.view(core.uint16)).view(_arrays.bfloat16())
    return np.asarray(_exchange.import_if_foreign(value))


def _like(output: Array, dtype: Any) -> Any:
    if not _is_mlx(dtype):
        return output
    core = importlib.import_module("mlx.core")
    is_bfloat = output.dtype.name == "bfloat16"
    return core.array(output.view(np.uint16)).view(dtype) if is_bfloat else core.array(output)


def _without_gradient(name: str, inputs: Sequence[Any], outputs: list[Any]) -> list[Any]:
    """Left alone, MLX would take the outputs for constants, and find a gradient of zero."""
    if not all(map(_is_mlx, outputs)):
        return outputs

    def refuse(*_: Any) -> None:
        raise ValueError(f"{name} has no gradient; give it one with mx.custom_function")

    function = importlib.import_module("mlx.core").custom_function(lambda *_: outputs)
    function.vjp(refuse)
    function.jvp(refuse)
    return list(function(*filter(_is_mlx, inputs)))


def _bindable(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8) if array.dtype == np.complex64 else array


def _output(device: Device, shape: Sequence[int], dtype: Dtype, init_value: float | None) -> Buffer:
    count = int(np.prod(shape, dtype=np.int64))
    if init_value is not None:
        return device.array(_bindable(np.full(count, np.array(init_value).astype(dtype))))
    if dtype == np.complex64:
        return device.empty(count * dtype.itemsize, np.uint8)
    return device.empty(count, dtype)


def _input(name: str, array: Array, source: str, make_contiguous: bool) -> list[tuple[str, Any]]:
    """The parameters that stand for an input, each with its argument."""
    if make_contiguous or min(array.strides, default=0) < 0 or array.size == 0:
        array = np.asarray(array, order="C")
    strides = [stride // array.itemsize for stride in array.strides]
    # The kernel sees all the memory that the elements span, and follows the strides itself.
    span = 1 + sum((length - 1) * step for length, step in zip(array.shape, strides, strict=True))
    memory = np.lib.stride_tricks.as_strided(
        array.view(f"V{array.itemsize}"), [span * bool(array.size)], [array.itemsize]
    ).view(array.dtype)
    if memory.ctypes.data % _ALIGNMENT:
        memory = memory.copy()
    if array.ndim == 0:
        return [(f"const constant {_type(array.dtype)}& {name}", _bindable(memory))]
    space = "constant" if array.size < _MIN_DEVICE_ELEMENTS else "device"
    extras = [
        ("int*", "shape", array.shape),
        ("int64_t*", "strides", strides),
        ("int&", "ndim", array.ndim),
    ]
    return [(f"const {space} {_type(array.dtype)}* {name}", _bindable(memory))] + [
        (f"const constant {kind} {name}_{part}", value)
        for kind, part, value in extras
        if f"{name}_{part}" in source
    ]


def _template_parameter(name: str, value: Any) -> tuple[str, str]:
    """Its declaration and its argument."""
    if isinstance(value, int | np.integer):
        return f"{'bool' if isinstance(value, bool) else 'int'} {name}", str(value).lower()
    return f"typename {name}", _type(_dtype(value))


def _compile(device: Device, text: str, math: Any) -> Library:
    version = _frameworks.language_version(text)
    return device.compile(f"{_mlx_source.helpers()}\n{text}", math=math, language_version=version)
