"""Rounding, NaN, infinity and denormals in float, half and bfloat."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am

from ..api import metallib
from ..api.helpers import PRELUDE
from ..scalars import spelling
from .support import apply, assert_same_floats, build, per_thread

SPECIAL = [0.0, -0.0, 1.0, -2.5, 3.0, np.inf, -np.inf, np.nan]


def special_pairs(dtype):
    return np.array(list(itertools.product(SPECIAL, repeat=2)), dtype).T.copy()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, am.bfloat16], ids=spelling)
def test_safe_arithmetic_rounds_every_step_correctly(device, dtype):
    ordinary = np.random.default_rng(0).normal(0, 30, (2, 3000)).astype(dtype)
    a, b = np.concatenate([special_pairs(dtype), ordinary], axis=1)
    out = apply(device, a, b, "a + b", "a - b", "a * b", "a / b", "(a + b) - a", "a / b / b")
    with np.errstate(all="ignore"):
        assert_same_floats(out, np.array([a + b, a - b, a * b, a / b, (a + b) - a, a / b / b]))


@pytest.mark.not_on("metal")  # Apple's fast math leaves them undefined.
@pytest.mark.parametrize("math", ["fast", "relaxed", "safe"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16], ids=spelling)
def test_nan_and_infinity_count_in_every_mode(device, dtype, math):
    a, b = special_pairs(dtype)
    with np.errstate(all="ignore"):
        cases = {
            "isnan(a)": np.isnan(a),
            "a != a": np.isnan(a),
            "isinf(a + b)": np.isinf(a + b),
            "isfinite(a * b)": np.isfinite(a * b),
            "a - a": a - a,
            "a * 0": a * 0,
            "!(a < b)": ~(a < b),
            "a >= b": a >= b,
            "a == -INFINITY": a == -np.inf,
            "max(a, b)": np.fmax(a, b),
            "a < b ? a : b": np.where(a < b, a, b),
        }
    for row, (text, expected) in zip(
        apply(device, a, b, *cases, math=math), cases.items(), strict=True
    ):
        assert_array_equal(row, expected.astype(dtype), err_msg=text)


def test_masking_with_minus_infinity_under_fast_math(device):
    body = """
        float score = lane % 3 ? x : -INFINITY;
        float weight = exp(score - simd_max(score));
        r = weight / simd_sum(weight);"""
    x = np.random.default_rng(0).normal(size=64).astype(np.float32)
    weights = np.exp(x.reshape(2, 32)) * (np.arange(32) % 3 != 0)
    expected = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(per_thread(device, body, x), expected.ravel(), rtol=1e-5)


def test_safe_math_keeps_the_order_of_a_sum(device):
    x = (np.random.default_rng(0).normal(size=100) * 10.0 ** (np.arange(100) % 7)).astype(
        np.float32
    )
    out = per_thread(device, "for (uint k = 0; k <= i; ++k) r += input[k];", x, math="safe")
    assert_same_floats(out, x.cumsum())


def test_fma_rounds_once(device):
    a = np.float32(1) + np.arange(1, 41, dtype=np.float32) * np.float32(2**-20)
    [error] = apply(device, a, a * a, "fma(a, a, -b)")
    assert_same_floats(error, (a.astype(float) ** 2 - a * a).astype(np.float32))


@pytest.mark.parametrize("math", ["fast", "safe"])
def test_float_denormals_flush_in_arithmetic_and_comparisons(device, math):
    a, b = np.array([[1e-40, -1e-40, 1e-30, 2e-38], [1e30, 1e30, 1e-10, -1.9e-38]], np.float32)
    product, total, is_zero = apply(device, a, b, "a * b", "a + b", "a == 0", math=math)
    assert_array_equal(product, 0)
    assert total[3] == 0
    assert_array_equal(is_zero, [1, 1, 0, 0])


def test_copies_and_signs_keep_a_denormal(device):
    a, b = np.array([[1e-40, -1e-45], [-1, 1]], np.float32)
    out = apply(device, a, b, "a", "-a", "fabs(a)", "copysign(a, b)", "b != 0 ? a : b")
    assert_array_equal(out.view(np.uint32), np.array([a, -a, abs(a), -a, a]).view(np.uint32))


def test_half_denormals_survive(device):
    a, b = np.array([[6e-8, -3e-6, 1e-3, 7e-5], [6e-8, 100, 1e-3, -6.5e-5]], np.float16)
    out = apply(device, a, b, "a + b", "a * b", "a != 0", "float(a) * 1024")
    assert_same_floats(out, np.array([a + b, a * b, np.ones_like(a), a * np.float16(1024)]))


def test_the_calling_thread_keeps_its_denormals(device):
    x = np.ones(1, np.float32)
    per_thread(device, "r = x * 2;", x)
    assert (x * np.float32(1e-30) * np.float32(1e-10)).view(np.uint32) != 0


@pytest.mark.parametrize("dtype", [np.float16, am.bfloat16], ids=spelling)
def test_narrowing_rounds_to_nearest_even(device, dtype):
    bits = np.random.default_rng(0).integers(0x3000_0000, 0x4800_0000, 1000, dtype=np.uint32)
    ties = [bits & ~np.uint32(mask) | np.uint32(mask + 1) >> 1 for mask in (0x1FFF, 0xFFFF)]
    x = np.concatenate([bits, *ties, ties[0] + 1, ties[1] - 1]).view(np.float32)
    x = np.concatenate([x, -x, np.array([*SPECIAL, 65519, 65520, 3.4e38], np.float32)])
    out = per_thread(device, f"r = {spelling(dtype)}(x);", x, result=dtype)
    with np.errstate(over="ignore"):
        assert_same_floats(out, x.astype(dtype))


def test_every_half_widens_exactly(device):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        assert_same_floats(per_thread(device, "r = x;", x, result=np.float32), x.astype(np.float32))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_integers_round_to_the_nearest_float(device, dtype):
    limits = np.iinfo(dtype)
    top = limits.bits - 2
    near_ties = [2**top + 2 ** (top - 24) * odd + nudge for odd in (1, 3) for nudge in (-1, 0, 1)]
    x = np.array([0, 1, 2**24 + 1, limits.max, limits.max - 200, limits.min, *near_ties], dtype)
    assert_same_floats(per_thread(device, "r = x;", x, result=np.float32), x.astype(np.float32))


def test_volatile_locals_keep_a_compensated_sum_under_fast_math(device):
    kernel = device.compile(
        """kernel void total(device const float* x, device float* out,
                             uint i [[thread_position_in_grid]]) {
            float sum = i + 1, lost = 0;
            for (uint k = 0; k < 1000; ++k) {
                volatile float term = x[k] - lost;
                volatile float next = sum + term;
                volatile float added = next - sum;
                lost = added - term;
                sum = next;
            }
            out[i] = sum;
        }"""
    ).total
    out = np.zeros(40, np.float32)
    kernel(np.full(1000, 2.0**-26, np.float32), out, threads=out.size)
    assert (out == (np.arange(1, 41) + 1000 * 2.0**-26).astype(np.float32)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, am.bfloat16], ids=spelling)
@pytest.mark.not_on("metal")  # Apple's compiler is free not to fuse.
def test_safe_math_fuses_alike_whether_or_not_the_factors_are_known(device, dtype):
    type, factor = spelling(dtype), np.array([1.1], dtype)
    rounded = factor * factor
    known = f"[=]({type} c) {{ return c * c - b; }}({type}({float(factor[0])!r}f))"
    results = apply(device, factor, rounded, "a * a - b", known)
    error = float(factor[0]) ** 2 - float(rounded[0])
    assert error != 0 and results.astype(np.float64).ravel().tolist() == [error, error]


def test_a_choice_of_negative_zero_keeps_its_sign(device):
    a = np.array([2, -3], np.float32)
    [chosen] = apply(device, a, a, "a * (a > 1 ? 1.0f : -0.0f)")
    assert_same_floats(chosen, np.array([2, 0], np.float32))
    assert not np.signbit(chosen).any()


# In the order written, each is exact and in range. But `top + twin` and `big * big` overflow, and
# `small * small` underflows. The capitals are the same numbers as constants.
IN_RANGE_AS_WRITTEN = {
    "top / big / big": lambda top, big, small: top / big / big,
    "top * small * big / twin": lambda top, big, small: 1,
    "big / (big / top) / big": lambda top, big, small: top / big,
    "top * HALVED + twin * HALVED": lambda top, big, small: top,
    "top / big + twin / big": lambda top, big, small: top / big * 2,
    "top * small + twin * small": lambda top, big, small: top * small * 2,
    "top - twin + top": lambda top, big, small: top,
    "small * BIG * BIG": lambda top, big, small: big,
    "top * SMALL * SMALL": lambda top, big, small: top * small * small,
    "top / BIG / BIG": lambda top, big, small: top / big / big,
    "(-top + TOP) + TOP": lambda top, big, small: top,
    "small * big * big * small * big": lambda top, big, small: big,
}


@pytest.mark.not_on("metal")  # Apple's fast math may reorder them.
@pytest.mark.parametrize("width", ["", "4"], ids=["scalar", "vector"])
@pytest.mark.parametrize(
    ("dtype", "top", "big"),
    [(np.float16, 2.0**15, 2.0**13), (am.bfloat16, 2.0**127, 2.0**100)],
    ids=["half", "bfloat"],
)
def test_fast_math_keeps_the_order_of_16_bit_arithmetic(device, dtype, top, big, width):
    scalar, numbers = spelling(dtype), {"top": top, "big": big, "small": 1 / big}
    named = {**numbers, "halved": 0.5}
    constants = [f"T {name.upper()} = T({scalar}({x!r}f));" for name, x in named.items()]
    kernels = [
        f"""kernel void case{number}(device const T* x, device T* out) {{
            T top = x[0], twin = x[1], big = x[2], small = x[3];
            {" ".join(constants)}
            *out = {text};
        }}"""
        for number, text in enumerate(IN_RANGE_AS_WRITTEN)
    ]
    library = device.compile(f"{PRELUDE}using T = {scalar}{width};\n" + "\n".join(kernels))
    x = np.repeat([top, top, big, 1 / big], int(width or 1)).astype(dtype)
    for number, (text, expected) in enumerate(IN_RANGE_AS_WRITTEN.items()):
        out = np.zeros(int(width or 1), dtype)
        library[f"case{number}"](x, out, threads=1)
        assert_array_equal(out.astype(float), expected(**numbers), err_msg=text)


@pytest.mark.not_on("metal")  # Apple's fast math may reorder them.
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("half q = float(x) / float(input[1]); r = float(q) / float(input[2]);", 0.5),
        ("half p = x * 0.5f, q = input[3] * 0.5f; r = float(p) + float(q);", 32768),
        ("half p = input[4] * 512.0f; r = p * 512.0f;", 0.25),
        ("r = input[4] / input[5] + input[5] / input[5];", 1.5),
        ("r = x; for (uint k = 1; k < 3; ++k) r /= input[k];", 0.5),
        ("for (uint k = 0; k < 16; ++k) r += k % 2 ? -input[3] : x;", 0),
    ],
    ids=["quotients", "sum", "constants", "reciprocal", "loop", "alternating sum"],
)
def test_fast_math_keeps_each_rounding_to_half_where_it_is(device, body, expected):
    x = np.float16([32768, 256, 256, 32768, 2.0**-20, 2.0**-19])
    assert per_thread(device, body, x)[0] == expected


@pytest.mark.not_on("metal")  # Metal would not take bitcode from our clang.
def test_a_compiled_library_keeps_the_order_of_16_bit_arithmetic(device):
    text = """
        define void @divide(ptr addrspace(1) %x) {
          %second = getelementptr <2 x half>, ptr addrspace(1) %x, i32 1
          %third = getelementptr <2 x half>, ptr addrspace(1) %x, i32 2
          %a = load <2 x half>, ptr addrspace(1) %x, align 4
          %b = load <2 x half>, ptr addrspace(1) %second, align 4
          %c = load <2 x half>, ptr addrspace(1) %third, align 4
          %partial = fdiv fast <2 x half> %a, %b
          %quotient = fdiv fast <2 x half> %partial, %c
          store <2 x half> %quotient, ptr addrspace(1) %x, align 4
          ret void
        }
        !air.version = !{!0}
        !air.kernel = !{!1}
        !0 = !{i32 2, i32 7, i32 0}
        !1 = !{ptr @divide, !2, !3}
        !2 = !{}
        !3 = !{!4}
        !4 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write",
               !"air.address_space", i32 1, !"air.arg_type_size", i32 4,
               !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"half2",
               !"air.arg_name", !"x"}"""
    library = device.load_bytes(metallib.pack({"divide": metallib.bitcode(text)}))
    x = np.float16([[32768, 2.0**-14], [256, 2.0**-14], [256, 2.0**-14]])
    library.divide(x, threads=1)
    assert x[0].tolist() == [0.5, 16384]


@pytest.mark.parametrize("via", ["", "float", "bfloat", "-float"])
@pytest.mark.parametrize("dtype", [np.uint32, np.int32], ids=spelling)
def test_a_large_integer_with_few_significant_bits_overflows_a_half(device, dtype, via):
    x = np.arange(4).astype(dtype) << 30
    few = (x >> 30).astype(np.float64) * (-1 if via == "-float" else 1)
    for shift in [15, 28]:
        body = f"r = half({via}((x >> 30) * {2**shift}));"
        out = per_thread(device, body, x, result=np.dtype("f4"))
        with np.errstate(over="ignore"):
            assert_array_equal(out, (few * 2**shift).astype(np.float16).astype(np.float32))


@pytest.mark.parametrize(
    ("integer", "reference"),
    [
        ("x & 15", lambda x: x & 15),
        ("uchar(x >> 8)", lambda x: x >> 8 & 255),
        ("char(x)", lambda x: x.astype(np.int8)),
        ("int(x & 255) - int(x >> 24)", lambda x: (x & 255) - (x >> 24)),
    ],
)
def test_fast_math_keeps_the_fraction_that_is_added_to_a_small_integer(device, integer, reference):
    source = f"""kernel void run(device const uint* words, device float4* y, constant float& part,
                                 uint i IN_GRID) {{
        uint x = words[i];
        float n = {integer};
        y[i] = float4(0.5f + n, (n - 0.25f) * 0.5f, part + n + 0.125f, 0.75f - n);
    }}"""
    words = np.random.default_rng(0).integers(0, 2**32, 64, np.uint32)
    y, n = np.zeros((64, 4), np.float32), reference(words.astype(np.int64))
    build(device, source, math="fast")(words, y, 0.375, threads=64)
    np.testing.assert_array_equal(y.T, [0.5 + n, (n - 0.25) / 2, n + 0.5, 0.75 - n])
