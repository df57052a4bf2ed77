"""The integer functions, against Python's unbounded integers."""

import numpy as np
import pytest

from ..marks import long_after
from .harness import (
    assert_no_failures,
    combinations,
    describe_failure,
    dtype_of,
    evaluate,
    whole_vectors,
)


def references(info):
    """Each expression's value before it wraps to the type."""
    width, mask = info.bits, (1 << info.bits) - 1

    def saturate(x):
        return min(max(x, info.min), info.max)

    def digits(x):
        return f"{x & mask:0{width}b}"

    def extract(x, offset, bits):
        field = x >> offset & (1 << bits) - 1
        return field - (1 << bits) if info.min < 0 and bits and field >> bits - 1 else field

    def insert(base, field, offset, bits):
        hole = (1 << bits) - 1 << offset
        return base & ~hole | field << offset & hole

    cases = {
        "abs(a)": lambda a, b, c: abs(a),
        "absdiff(a, b)": lambda a, b, c: abs(a - b),
        "addsat(a, b)": lambda a, b, c: saturate(a + b),
        "subsat(a, b)": lambda a, b, c: saturate(a - b),
        "madsat(a, b, c)": lambda a, b, c: saturate(a * b + c),
        "hadd(a, b)": lambda a, b, c: a + b >> 1,
        "rhadd(a, b)": lambda a, b, c: a + b + 1 >> 1,
        "mulhi(a, b)": lambda a, b, c: a * b >> width,
        "madhi(a, b, c)": lambda a, b, c: (a * b >> width) + c,
        "min(a, b)": lambda a, b, c: min(a, b),
        "max(a, b)": lambda a, b, c: max(a, b),
        "min3(a, b, c)": min,
        "max3(a, b, c)": max,
        "median3(a, b, c)": lambda *x: sorted(x)[1],
        "clamp(a, min(b, c), max(b, c))": lambda *x: sorted(x)[1],
        "clz(a)": lambda a, b, c: width - len(digits(a).lstrip("0")),
        "ctz(a)": lambda a, b, c: width - len(digits(a).rstrip("0")),
        "popcount(a)": lambda a, b, c: digits(a).count("1"),
        "reverse_bits(a)": lambda a, b, c: int(digits(a)[::-1], 2),
        "rotate(a, b)": lambda a, b, c: int((digits(a) * 2)[b % width :][:width], 2),
        "select(a, b, a < c)": lambda a, b, c: b if a < c else a,
    }
    for field in [(0, 0), (width, 0), (0, width), (0, 1), (3, 4), (width - 3, 3)]:
        suffix = f"{field[0]}, {field[1]})"
        cases[f"extract_bits(a, {suffix}"] = lambda a, b, c, field=field: extract(a, *field)
        cases[f"insert_bits(a, b, {suffix}"] = lambda a, b, c, field=field: insert(a, b, *field)
    if width == 32:
        cases["mul24(a >> 8, b >> 8)"] = lambda a, b, c: (a >> 8) * (b >> 8)
        cases["mad24(a >> 8, b >> 8, c)"] = lambda a, b, c: (a >> 8) * (b >> 8) + c
    return cases


def integer_triples(dtype):
    info, rng = np.iinfo(dtype), np.random.default_rng(3)
    ends = [0, 1, 2, info.max // 2, info.max - 1, info.max, info.min, max(info.min, -1)]
    operands = []
    for head in combinations(np.array(ends, dtype), 3):
        tail = rng.integers(info.min, info.max, 500, dtype, endpoint=True)
        operands.append(np.concatenate([head, tail >> rng.integers(0, info.bits, 500, dtype)]))
    return whole_vectors(operands)


@pytest.mark.parametrize(
    "type_name",
    long_after(
        3,
        [
            "int",
            "ulong",
            "char2",
            "char",
            "uchar",
            "short",
            "ushort",
            "uint",
            "long",
            "packed_uint3",
        ],
    ),
)
def test_integer_functions(device, type_name):
    dtype = dtype_of(type_name)
    info = np.iinfo(dtype)
    operands, cases = integer_triples(dtype), references(info)
    results = evaluate(device, type_name, operands, list(cases))
    rows = list(zip(*(operand.tolist() for operand in operands), strict=True))
    failures = []
    for expression, reference in cases.items():
        expected = np.array([reference(*row) % 2**64 for row in rows], np.uint64).astype(dtype)
        actual = results[expression]
        failures += describe_failure(expression, actual != expected, operands, actual, expected)
    assert_no_failures(failures)
