"""ggml's tensor layouts and quantised formats, which llama.cpp and candle share."""

import functools
import importlib
import sys
import types

import numpy as np

from .. import download


def layout(index, array):
    """The counts and byte strides of an operand, under the names that kernels give them."""
    shape = [*array.shape[::-1], 1, 1, 1][:4]
    steps = [*array.strides[::-1], *[array.nbytes] * 3][:4]
    return {
        **{f"ne{index}{axis}": count for axis, count in enumerate(shape)},
        **{f"nb{index}{axis}": step for axis, step in enumerate(steps)},
    }


def layouts(*sources, to):
    """Those of the sources, counted from zero, and of the destination."""
    parts = [*(layout(index, source) for index, source in enumerate(sources)), layout("", to)]
    return {name: value for part in parts for name, value in part.items()}


@functools.cache
def _quants():
    # The package's own `__init__` imports dependencies that this module does not need.
    package = types.ModuleType("gguf")
    package.__path__ = [str(download.wheel("gguf", "0.19.0") / "gguf")]
    sys.modules.setdefault("gguf", package)
    return importlib.import_module("gguf.quants")


def _kind(format):
    return _quants().GGMLQuantizationType[format.upper()]


def block_size(format):
    """How many values a block holds, and in how many bytes."""
    return _quants().GGML_QUANT_SIZES[_kind(format)]


def quantize(values, format):
    return _quants().quantize(values, _kind(format))


def dequantize(data, format):
    return _quants().dequantize(data, _kind(format)).astype(np.float64)


def random_quantized(rng, format, *shape):
    """Rows of random blocks, and the values that gguf says they hold.

    Random bytes reach every entry of a format's tables. Blocks with a wild scale are left out.
    """
    values_per_block, bytes_per_block = block_size(format)
    blocks = rng.integers(0, 256, (4000, bytes_per_block), np.uint8)
    with np.errstate(all="ignore"):
        values = dequantize(blocks, format)
        is_tame = (values.std(-1) > 0.2) & (np.abs(values).max(-1) < 8)
    chosen = rng.choice(blocks[is_tame], (*shape[:-1], shape[-1] // values_per_block))
    data = chosen.reshape(*shape[:-1], -1)
    return data, dequantize(data, format)
