"""Literals, scalar conversions, limits and type traits."""

import numpy as np
import pytest

from ..marks import need_language
from .support import check, run


def test_source_needs_no_include(device):
    library = device.compile("""
        kernel void scale(device float* x, constant float& k, uint i [[thread_position_in_grid]]) {
            x[i] *= float2(k).y;
        }""")
    x = np.arange(8, dtype=np.float32)
    library.scale(x, 2.5, threads=x.size)
    assert x.tolist() == [2.5 * i for i in range(8)]


def test_literals_have_metal_types(device):
    sizes = {"1.0": 4, ".5": 4, "255.": 4, "1e3": 4, "0x1p4": 4, "1.0h": 2, "16.h": 2, "1.5bf": 2}
    check(device, {f"sizeof({literal})": size for literal, size in sizes.items()})


def test_literals_have_the_right_values(device):
    check(
        device,
        {
            "0.1": np.float32(0.1),
            "0.1h": float(np.float16(0.1)),
            "0.1H": float(np.float16(0.1)),
            "0.1bf": 0.10009765625,
            "1e-2F": np.float32(0.01),
            "0x1.8p1h": 3,
            "0xbf": 191,
            "0x1e + 1": 31,
            "1'000.5": 1000.5,
        },
    )


def test_an_unsuffixed_literal_is_float_inside_a_template(device):
    before = "template <class T> float lost(T x) { return (x + 1.0e-9) - x; }"
    assert run(device, "out[0] = lost(data[0]);", before=before, inputs=[1], math="safe") == [0]


def test_half_and_bfloat_round_after_each_operation(device):
    check(
        device,
        {"half(data[0]) + 1.0h + 1.0h": 2048, "bfloat(data[1]) + 1.0bf + 1.0bf": 256},
        inputs=[2048, 256],
        math="safe",
    )


def test_casts_between_half_and_bfloat(device):
    check(
        device,
        {
            "static_cast<bfloat>(h)": 1.0,
            "(half)b": 3.5,
            "bfloat(half(bfloat(h + h)))": 2.0,
            "convert<bfloat>(h)": 1.0,
            "convert<half>(b)": 3.5,
            "convert<uint>(16777217u) - 16777216u": 1,
            "half2(bfloat2(b)).y": 3.5,
        },
        before="template <class To, class From> To convert(From x) { return static_cast<To>(x); }",
        setup="half h = data[0]; bfloat b = bfloat(data[1]);",
        inputs=[1 + 2**-10, 3.5],
    )


def test_as_type_keeps_bits(device):
    check(
        device,
        {
            "as_type<uint>(data[0]) == 0x3f800000": 1,
            "as_type<half2>(0x40003c00u).y": 2,
            "as_type<uchar4>(0x04030201).z": 3,
            "as_type<float3>(float4(1, 2, 3, 4)).z": 3,
            "as_type<ushort>(1.0bf)": 0x3F80,
        },
        inputs=[1],
    )


def test_limits(device):
    check(
        device,
        {
            "numeric_limits<char>::min()": -128,
            "numeric_limits<ushort>::max()": 65535,
            "numeric_limits<long>::min() == LONG_MIN": 1,
            "numeric_limits<ulong>::max() == ULONG_MAX": 1,
            "numeric_limits<half>::max()": 65504,
            "numeric_limits<half>::epsilon()": 2**-10,
            "numeric_limits<float>::lowest()": np.finfo(np.float32).min,
            "numeric_limits<float>::min()": 2**-126,
            "numeric_limits<float>::infinity()": np.inf,
            "numeric_limits<bfloat>::max()": (2 - 2**-7) * 2**127,
            "numeric_limits<int>::digits": 31,
        },
        math="safe",
    )


def test_type_traits(device):
    truths = [
        "is_same_v<make_unsigned_t<short>, ushort>",
        "is_same_v<conditional_t<false, int, half>, half>",
        "is_same_v<remove_cv_t<const int>, int>",
        "is_floating_point_v<half> && is_floating_point_v<bfloat> && !is_integral_v<float>",
        "is_signed_v<char> && is_signed_v<half> && is_unsigned_v<uint>",
        "is_convertible_v<int, float4> && !is_convertible_v<int4, float4>",
    ]
    check(device, dict.fromkeys(truths, 1))


def test_words_that_other_languages_reserve_are_identifiers(device):
    body = """
        int local = 1, pipe = 2, in = 3, uniform = 4, concept = 5, requires = 6, module = 7;
        out[0] = local + pipe + in + uniform + concept + requires + module;"""
    assert run(device, body) == [28]


@pytest.mark.parametrize(("version", "expected"), [("2.4", [240, 0]), ("3.1", [310, 1])])
def test_version_macros(device, version, expected):
    need_language(device, version)
    body = """
        out[0] = __METAL_VERSION__;
        out[1] = 0;
        #ifdef __HAVE_BFLOAT__
        out[1] = 1;
        #endif
        #if defined(__CUDA_ARCH__) || defined(__NVPTX__) || !defined(__METAL_MACOS__)
        #error wrong target
        #endif"""
    assert run(device, body, language_version=version) == expected


def test_a_safe_math_pragma_covers_scalars_and_vectors(device):
    before = """
        #pragma METAL fp math_mode(safe)
        template <class T> T lost(T big, T small) { return (big + small) - big; }
        #pragma METAL fp math_mode(fast)"""
    check(
        device,
        {"lost(data[0], data[1])": 0, "lost(float2(data[0]), float2(data[1])).y": 0},
        before=before,
        inputs=[1e10, 1],
    )


def test_unroll_pragmas_take_macros(device):
    before = """
        #define COUNT 4
        #define UNROLLED _Pragma("clang loop unroll(full)")"""
    body = """
        #pragma unroll(COUNT)
        for (int i = 0; i < COUNT; ++i) out[i] = i;
        UNROLLED for (int i = 0; i < 2; ++i) out[i] += 10;
        _Pragma("unroll") for (int i = 0; i < 1; ++i) out[i] += 10;"""
    assert run(device, body, before=before) == [20, 11, 2, 3]


@pytest.mark.not_on("metal")  # Metal does not promise these results.
def test_operations_on_literals_give_what_they_give_at_run_time(device):
    expected = {"uint(1e20f)": 2**32, "uchar(300.0f)": 255, "1 << 35": 8, "7 / 0": 7, "7 % 0": 0}
    check(device, expected)
