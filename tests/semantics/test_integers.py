"""Integer operations that C++ leaves undefined give fixed results, and delete no code."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ..scalars import spelling
from .support import apply, build, per_thread

# Metal does not promise these results.
ours_alone = pytest.mark.not_on("metal")

TYPES = [np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


@ours_alone
@pytest.mark.parametrize("dtype", TYPES)
def test_division_truncates_and_takes_zero_for_one(device, dtype):
    limits = np.iinfo(dtype)
    numbers = [
        n
        for n in (0, 1, 2, 7, -1, -7, 100, limits.max - 1, limits.max, limits.min)
        if n >= limits.min
    ]
    pairs = list(itertools.product(numbers, repeat=2))
    quotients = [abs(a) // abs(b or 1) * (-1 if (a < 0) != (b < 0) else 1) for a, b in pairs]
    remainders = [
        a - quotient * (b or 1) for (a, b), quotient in zip(pairs, quotients, strict=True)
    ]
    out = apply(device, *np.array(pairs, dtype).T, "a / b", "a % b", math="fast")
    assert_array_equal(out, [wrapped(quotients, dtype), wrapped(remainders, dtype)])


@pytest.mark.parametrize("shift", [16, 17, 24, 31, 32, 47])
def test_a_wide_product_of_shorts_keeps_its_sign(device, shift):
    """Each product has its own kernel, since a second use would keep LLVM from narrowing it."""
    x = np.random.default_rng(shift).integers(-(2**15), 2**15, 256).astype(np.int16)
    wide, other = x.astype(np.int64), x[np.arange(256) ^ 1].astype(np.int64)
    for factor, product in [("input[i ^ 1]", wide * other), ("-3", wide * -3)]:
        out = per_thread(device, f"r = short(long(x) * {factor} >> {shift});", x)
        assert_array_equal(out, (product >> shift).astype(np.int16))


@pytest.mark.parametrize("dtype", TYPES)
def test_shift_counts_wrap_at_the_promoted_width(device, dtype):
    limits = np.iinfo(dtype)
    counts = [0, 1, 7, 8, 16, 31, 32, 33, 63, 64, 65, 127, limits.max, limits.min + 1]
    pairs = list(itertools.product([1, 77, limits.max, limits.min + 5], counts))
    width = max(limits.bits, 32)
    out = apply(device, *np.array(pairs, dtype).T, "a << b", "a >> b", math="fast")
    assert_array_equal(out[0], wrapped([a << b % width for a, b in pairs], dtype))
    assert_array_equal(out[1], wrapped([a >> b % width for a, b in pairs], dtype))


@ours_alone
def test_signed_overflow_wraps(device):
    pairs = [(2**31 - 1, 1), (-(2**31), -1), (65536, 65536), (5, 6)]
    out = apply(
        device, *np.int32(pairs).T, "a + b > a", "a * b / b", "-a < 0", "abs(a)", math="fast"
    )
    assert_array_equal(
        out,
        [[0, 1, 1, 1], [2**31 - 1, -(2**31), 0, 5], [1, 1, 1, 1], [2**31 - 1, -(2**31), 65536, 5]],
    )


@ours_alone
@pytest.mark.parametrize("source", [np.float32, np.float16])
def test_float_to_integer_saturates(device, source):
    types = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
    sizes = [
        0,
        0.9,
        1.5,
        127.9,
        128,
        255.5,
        256,
        32768,
        65504,
        2**31 - 128,
        2**31,
        2**32,
        2**63,
        2**64,
        np.inf,
    ]
    with np.errstate(over="ignore"):
        x = np.array([np.nan, *sizes, *(-size for size in sizes)], source)
    stores = "".join(
        f"out[{row * x.size} + i] = {spelling(type)}(x[i]);" for row, type in enumerate(types)
    )
    kernel = build(
        device,
        f"""kernel void cast(device const {spelling(source)}* x, device ulong* out,
                             uint i IN_GRID) {{ {stores} }}""",
    )
    out = np.ones((len(types), x.size), np.uint64)
    kernel(x, out, threads=x.size)
    for row, type in zip(out, types, strict=True):
        limits = np.iinfo(type)
        expected = [0] + [
            int(min(max(number, limits.min), limits.max)) for number in x[1:].tolist()
        ]
        assert_array_equal(row, wrapped(expected, np.uint64), err_msg=spelling(type))


@ours_alone
def test_operands_that_the_optimiser_knows_give_the_same_results(device):
    cases = {
        "x >> 32": 12,
        "x << 33": 24,
        "x << -1": 0,
        "known(1) << 35": 8,
        "uint(ulong(x) >> 65)": 6,
        "x / 0": 12,
        "x % 0": 0,
        "known(7) / 0": 7,
        "int(x) / (int(x) - int(x))": 12,
        "known(-2147483647 - 1) / -1": 2**31,
        "known(-2147483647 - 1) % -1": 0,
        "uint(-1.0f)": 0,
        "uint(known(1e20f))": 2**32 - 1,
        "int(known(3e9f))": 2**31 - 1,
        "uchar(known(300.0f))": 255,
        "int(NAN)": 0,
    }
    stores = "".join(f"out[{row}] = {text};" for row, text in enumerate(cases))
    kernel = build(
        device,
        f"""template <typename T> T known(T value) {{ return value; }}
        kernel void fold(device uint* out, constant uint& x) {{ {stores} }}""",
    )
    out = np.full(len(cases), 99, np.uint32)
    kernel(out, 12, threads=1)
    assert dict(zip(cases, out.tolist(), strict=True)) == cases


@pytest.mark.parametrize(
    ("helpers", "statement"),
    [
        ("", "uint unset; if (unset > x) out[i] = 1;"),
        ("", "uint unset[4]; if (unset[x % 4]) out[i] = 1;"),
        ("", "uint maybe; if (x > 1000) maybe = x; out[i] = 100 / maybe;"),
        ("uint sometimes(uint x) { if (x > 1000) return 1; }", "out[i] = sometimes(x);"),
    ],
    ids=["branch-on-unset", "unset-array", "unset-divisor", "missing-return"],
)
def test_an_unspecified_value_deletes_no_code(device, helpers, statement):
    x = np.arange(40, dtype=np.uint32)
    assert_array_equal(per_thread(device, statement + "r = x + 1;", x, helpers=helpers), x + 1)


@ours_alone
def test_an_uninitialised_local_has_one_value(device):
    body = "uint unset; uint copy = unset; r = (copy == unset) + (unset + x - copy);"
    x = np.arange(40, dtype=np.uint32)
    assert_array_equal(per_thread(device, body, x), x + 1)


@pytest.mark.parametrize("dtype", [np.uint32, np.int32, np.uint64, np.int64], ids=spelling)
def test_quotients_are_exact_on_both_sides_of_a_multiple(device, dtype):
    rng = np.random.default_rng(0)
    largest = np.iinfo(dtype).max
    divisors = np.maximum(rng.integers(0, 2**31, 600) >> rng.integers(0, 31, 600), 1).astype(dtype)
    tops = np.repeat(np.array([2**31 - 1, largest], dtype), 300)
    multiples = tops // divisors * divisors
    a, b = np.concatenate([multiples, multiples - 1]), np.tile(divisors, 2)
    name = spelling(dtype)
    kernel = device.compile(
        f"""kernel void divide(device {name}* a, device {name}* b,
                               uint i [[thread_position_in_grid]]) {{
            {name} quotient = a[i] / b[i];
            b[i] = a[i] % b[i];
            a[i] = quotient;
        }}"""
    ).divide
    expected = np.divmod(a, b)
    kernel(a, b, threads=a.size)
    assert_array_equal([a, b], expected)
