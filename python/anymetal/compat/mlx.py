"""MLX's `mx.fast.metal_kernel`, on anymetal's default device.

Inputs are MLX's arrays or any others. An output is MLX's if its dtype is, and else NumPy's.
"""

import importlib
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ArgumentError, Device, Kernel, _arrays, _exchange, _library_cache
from .._arrays import Array, Dtype
from . import _runtime

__all__ = ["metal_kernel"]

_TYPES = {
    "bool": "bool",
    "float16": "float16_t",
    "bfloat16": "bfloat16_t",
    "float32": "float",
    "complex64": "complex64_t",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_BUILT_INS = {
    "uint3": """thread_position_in_grid thread_position_in_threadgroup threadgroup_position_in_grid
        threadgroups_per_grid threads_per_grid threads_per_threadgroup
        dispatch_threads_per_threadgroup""",
    "uint": """thread_index_in_threadgroup thread_index_in_simdgroup thread_index_in_quadgroup
        simdgroup_index_in_threadgroup quadgroup_index_in_threadgroup simdgroups_per_threadgroup
        quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup
        dispatch_quadgroups_per_threadgroup threads_per_simdgroup thread_execution_width""",
}
# MLX puts shorter inputs in the constant address space.
_MIN_DEVICE_ELEMENTS = 8
_HELPERS = pathlib.Path(__file__).with_name("mlx_helpers")

_libraries = _library_cache.LibraryCache(4096)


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
    math = (compile_options or {}).get("math_mode", "safe")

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
        bindings = []
        for input_name, value in zip(input_names, inputs, strict=True):
            bindings += _input(input_name, _array(value), source, ensure_row_contiguous)
        outputs = [
            np.full(shape, 0 if init_value is None else init_value, _dtype(dtype))
            for shape, dtype in zip(output_shapes, output_dtypes, strict=True)
        ]
        for output_name, output in zip(output_names, outputs, strict=True):
            element = _type(output.dtype)
            element = f"atomic<{element}>" if atomic_outputs else element
            bindings.append((f"device {element}* {output_name}", _bindable(output)))

        text = _text(header, template or (), [parameter for parameter, _ in bindings], source)
        if verbose:
            print(f"Generated source code for `{name}`:\n{text}")
        group_size = [min(sizes) for sizes in zip(threadgroup, grid, strict=True)]
        if 0 not in grid:
            try:
                kernel = _compile(_runtime.default_device(), text, math)
                kernel(*(argument for _, argument in bindings), threads=grid, group_size=group_size)
            except ArgumentError as error:
                raise ValueError(f"{name}: {error}") from None
        return _without_gradient(name, inputs, list(map(_like, outputs, output_dtypes)))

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


def _text(
    header: str, template: Sequence[tuple[str, Any]], parameters: list[str], body: str
) -> str:
    parameters += [
        f"{kind} {name} [[{name}]]"
        for kind, names in _BUILT_INS.items()
        for name in names.split()
        if name in body
    ]
    formal, actual = [], []
    for name, value in template:
        is_number = isinstance(value, int | np.integer)
        formal.append(
            f"{'bool' if isinstance(value, bool) else 'int' if is_number else 'typename'} {name}"
        )
        actual.append(str(value).lower() if is_number else _type(_dtype(value)))
    function = (
        "[[kernel]] void custom_kernel(\n    " + ",\n    ".join(parameters) + f") {{\n{body}\n}}\n"
    )
    if template:
        instance = f"custom_kernel<{', '.join(actual)}>"
        function = f"template <{', '.join(formal)}>\n{function}"
        function += (
            f'template [[host_name("custom_kernel")]] [[kernel]] decltype({instance}) {instance};\n'
        )
    return f'#include "mlx_helpers.h"\n{header}\n{function}'


def _compile(device: Device, text: str, math: Any) -> Kernel:
    library = _libraries.get(
        (device, text, math), lambda: device.compile(text, include_dirs=_HELPERS, math=math)
    )
    return library["custom_kernel"]
