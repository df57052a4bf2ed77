"""Packing into normalised fields, and unpacking."""

import numpy as np
import pytest

from .harness import dtype_of, evaluate
from .references import outside_bound

# By the name that the unpacking functions use: the width of each field.
FORMATS = {
    "unorm4x8": [8, 8, 8, 8],
    "snorm4x8": [8, 8, 8, 8],
    "unorm4x8_srgb": [8, 8, 8, 8],
    "unorm2x16": [16, 16],
    "snorm2x16": [16, 16],
    "unorm10a2": [10, 10, 10, 2],
    "unorm565": [5, 6, 5],
}
PACKING_NAMES = {"unorm4x8_srgb": "srgb_unorm4x8"}


def fields(name):
    """For each component its index, shift, width and the integer that stands for 1."""
    widths = FORMATS[name]
    for index, width in enumerate(widths):
        yield index, sum(widths[:index]), width, (1 << width - name.startswith("snorm")) - 1


def pack(name, rows):
    packed = 0
    for index, shift, width, one in fields(name):
        x = np.clip(np.nan_to_num(rows[:, index]), -name.startswith("snorm"), 1)
        if "srgb" in name and index < 3:
            x = np.where(x < 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)
        packed |= np.rint(x * one).astype(np.int64) % (1 << width) << shift
    return packed


def unpack(name, packed):
    rows = np.zeros((len(packed), 4))
    for index, shift, width, one in fields(name):
        field = packed.astype(np.int64) >> shift & (1 << width) - 1
        x = np.maximum(np.where(field > one, field - (1 << width), field) / one, -1)
        if "srgb" in name and index < 3:
            x = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
        rows[:, index] = x
    return rows


@pytest.mark.parametrize("real", ["float", "half"])
def test_pack(device, real):
    # With eight bits, a value times 65535 is exact in a float. 0.5 is a tie in every format.
    values = np.append(np.arange(-260, 261) / 256, [np.nan, np.inf, -np.inf])
    rng = np.random.default_rng(9)
    rows = np.stack([rng.permutation(values) for _ in range(4)], axis=1)
    calls = [
        f"pack_{real}_to_{PACKING_NAMES.get(name, name)}(a.{'xyzw'[: len(widths)]})"
        for name, widths in FORMATS.items()
    ]
    results = evaluate(device, f"{real}4", [rows.ravel()], calls, result="uint")
    for name, call in zip(FORMATS, calls, strict=True):
        np.testing.assert_array_equal(results[call], pack(name, rows), call)


@pytest.mark.parametrize("real", ["float", "half"])
def test_unpack(device, real):
    every_byte = np.arange(256, dtype=np.uint32) * 0x01010101
    others = np.random.default_rng(9).integers(0, 1 << 32, 256, np.uint32)
    packed = np.concatenate([every_byte, others, np.array([0x80008000, 0x7FFF8001], np.uint32)])
    calls = [
        f"unpack_{name}_to_{real}(a)" + ", 0" * (4 - len(widths))
        for name, widths in FORMATS.items()
    ]
    results = evaluate(device, "uint", [packed], calls, result=f"{real}4", math="fast")
    for name, call in zip(FORMATS, calls, strict=True):
        ulps = 16 if "srgb" in name and dtype_of(real) == np.float32 else 1
        assert not outside_bound(results[call], unpack(name, packed).ravel(), ulps).any(), call
