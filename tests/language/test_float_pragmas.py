"""Each way to ask for exact arithmetic holds for vectors and matrices as it does for scalars."""

import numpy as np
import pytest

from ..api.helpers import PRELUDE
from .support import refusal

TYPES = {"float": 1, "float2": 2, "packed_float3": 3, "float4": 4}


def first_result(device, source, type, values):
    x = np.repeat(np.float32(values), TYPES[type])
    device.compile(f"{PRELUDE}typedef {type} T;\n{source}").k(x, threads=1)
    return x[0]


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize(
    "pragma", ["STDC FP_CONTRACT OFF", "clang fp contract(off)", "METAL fp contract(off)"]
)
@pytest.mark.parametrize(
    "place", ["@ kernel void k(device T* x) {", "kernel void k(device T* x) { @"]
)
def test_a_product_is_rounded_before_its_sum(device, place, pragma, type):
    source = place.replace("@", f'_Pragma("{pragma}")') + "x[0] = x[0] * x[1] + x[2]; }"
    a = np.float32(1 + 2**-12)
    assert first_result(device, source, type, [a, a, -(a * a)]) == 0


@pytest.mark.parametrize("type", ["float", "float4"])
@pytest.mark.parametrize(
    "way",
    [
        "[[clang::optnone]]",
        "[[clang::optnone, visible]]",
        "__attribute__((optnone))",
        "#pragma clang optimize off",
        "#pragma clang fp reassociate(off)",
        "#pragma float_control(precise, on)",
        "#pragma METAL fp math_mode(safe)",
    ],
)
def test_a_sum_keeps_its_rounding_error(device, way, type):
    source = f"""{way}
        T lost(T a, T b) {{ T sum = a + b; return b - (sum - a); }}
        kernel void k(device T* x) {{ x[0] = lost(x[0], x[1]); }}"""
    assert first_result(device, source, type, [1e8, 1]) == 1


@pytest.mark.not_on("metal")  # Apple's compiler decides for itself.
@pytest.mark.parametrize(
    ("pragma", "name"),
    [
        ("STDC FENV_ROUND FE_UPWARD", "FENV_ROUND"),
        ("clang fp eval_method(double)", "eval_method"),
        ("METAL fp math_mode(save)", "math_mode(save)"),
    ],
)
def test_a_pragma_that_cannot_be_honoured_is_refused(device, pragma, name):
    (error,) = refusal(device, f"\n#pragma {pragma}\nkernel void k() {{}}").diagnostics
    assert (error.line, name in error.message) == (2, True)
