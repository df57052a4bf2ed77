"""The math functions keep their error bounds, special values included."""

import numpy as np
import pytest

from ..marks import long_after
from .harness import assert_no_failures, describe_failure, dtype_of, evaluate
from .operands import operand_count, triples
from .references import EXACT, FUNCTIONS, OPERATORS, fast_sine, outside_bound

# Apple's fast math leaves special values undefined, and has looser bounds.
ours_alone = pytest.mark.not_on("metal")


def check_functions(device, type_name, math, namespace="", functions=FUNCTIONS):
    dtype = dtype_of(type_name)
    operands = triples(dtype, operand_count(device, type_name))
    calls = [function.call(namespace) for function in functions]
    results = evaluate(device, type_name, operands, calls, math=math)
    fast = namespace == "fast::" or (math != "safe" and not namespace)
    failures = []
    for function, (call, actual) in zip(functions, results.items(), strict=True):
        arguments = [operand.astype(np.float64) for operand in operands[: function.arity]]
        exact = function.reference(*arguments)
        if dtype == np.float16:
            bound = min(function.ulps, 1), 0
        elif fast and function.fast:
            bound = function.fast(*arguments)
        else:
            bound = function.ulps, 0
        wrong = outside_bound(actual, exact, *bound, signed_zeros=function.signed_zeros)
        failures += describe_failure(call, wrong, arguments, actual, exact)
    assert_no_failures(failures)


@pytest.mark.parametrize("type_name", long_after(2, ["float", "half", "packed_float3", "half2"]))
def test_safe_mode(device, type_name):
    check_functions(device, type_name, "safe")


@ours_alone
@pytest.mark.parametrize("type_name", ["float", "half"])
def test_fast_mode(device, type_name):
    check_functions(device, type_name, "fast")


@pytest.mark.parametrize("type_name", ["float", "half"])
@pytest.mark.parametrize("math", ["safe", "fast"])
@ours_alone
def test_operators(device, type_name, math):
    for operator in OPERATORS:  # Alone, since fast math may share a reciprocal.
        check_functions(device, type_name, math, functions=[operator])


@pytest.mark.long
@ours_alone
def test_precise_functions_ignore_fast_mode(device):
    check_functions(device, "float", "fast", "precise::")


@ours_alone
def test_fast_vector_functions_in_safe_mode(device):
    modal = [function for function in FUNCTIONS if function.fast]
    check_functions(device, "float2", "safe", "fast::", modal)


SECOND_RESULTS = """
template <typename T> T sine(T x) { T c; return sincos(x, c); }
template <typename T> T cosine(T x) { T c; sincos(x, c); return c; }
template <typename T> T whole(T x) { T w; modf(x, w); return w; }
template <typename T> T fraction(T x) { T w; return modf(x, w); }
template <typename T> T mantissa(T x) { INT e; return frexp(x, e); }
template <typename T> T exponent(T x) { INT e; frexp(x, e); return T(e); }
template <typename T> INT power(T x) { return INT(clamp(x, T(-300), T(300))); }
"""


@pytest.mark.parametrize("type_name", ["float", "half", "float2", "half4"])
def test_decompositions(device, type_name):
    check_decompositions(device, type_name, "safe")


@pytest.mark.long
@ours_alone
@pytest.mark.parametrize("type_name", ["float", "half"])
def test_decompositions_in_fast_mode(device, type_name):
    check_decompositions(device, type_name, "fast")


def check_decompositions(device, type_name, math):
    dtype = dtype_of(type_name)
    a, b, _ = triples(dtype, operand_count(device, type_name))
    x, y = a.astype(np.float64), b.astype(np.float64)
    finite = np.isfinite(x)
    mantissa, exponent = np.frexp(x)
    below_one = np.nextafter(dtype.type(1), dtype.type(0))
    power = np.trunc(np.where(np.isnan(y), -300, np.clip(y, -300, 300))).astype(int)
    trigonometric = 1 if dtype == np.float16 else 4
    absolute = 0
    if math == "fast" and dtype == np.float32:
        trigonometric, absolute = fast_sine(x)
    # Each expression's value, its bound, and where it is defined.
    cases = {
        "sine(a)": (np.sin(x), trigonometric, True),
        "cosine(a)": (np.cos(x), trigonometric, True),
        "whole(a)": (np.modf(x)[1], EXACT, True),
        "fraction(a)": (np.modf(x)[0], EXACT, True),
        "mantissa(a)": (mantissa, EXACT, True),
        "exponent(a)": (exponent.astype(float), EXACT, finite),
        "ilogb(a)": (exponent - 1.0, EXACT, finite & (x != 0)),
        "ldexp(a, power(b))": (np.ldexp(x, power), EXACT, True),
        "ldexp(a, 3)": (x * 8, EXACT, True),
        "fract(a)": (np.minimum(x - np.floor(x), below_one), EXACT, finite),
        "nextafter(a, b)": (np.where(a == b, b, np.nextafter(a, b)).astype(float), EXACT, True),
    }
    helpers = SECOND_RESULTS.replace("INT", "int" + type_name.lstrip("afhlot"))
    results = evaluate(device, type_name, [a, b], list(cases), math=math, helpers=helpers)
    failures = []
    for expression, (exact, ulps, defined) in cases.items():
        slack = absolute if "sine" in expression else 0
        wrong = outside_bound(results[expression], exact, ulps, slack) & defined
        failures += describe_failure(expression, wrong, [x, y], results[expression], exact)
    assert_no_failures(failures)


def test_ilogb_of_special_values(device):
    operands = [[0, np.nan, np.inf]]
    expressions = ["ilogb(a) == (isinf(a) ? INT_MAX : isnan(a) ? FP_ILOGBNAN : FP_ILOGB0)"]
    (results,) = evaluate(device, "float", operands, expressions, result="int").values()
    assert results.tolist() == [1, 1, 1]


def test_half_fma_rounds_once(device):
    # The product lies halfway between two halves, and a float cannot hold it with the addend.
    operands = [[1536], [1 + 2.0**-10], [-(2.0**-24)]]
    assert evaluate(device, "half", operands, ["fma(a, b, c)"])["fma(a, b, c)"][0] == 1537


@ours_alone
def test_fast_functions_saturate_exactly(device):
    x = np.concatenate([np.geomspace(12, 3e38, 255), [np.inf]])
    expressions = ["tanh(a)", "tanh(-a)", "exp(-8 * a)", "exp(8 * a)", "exp(min(a, 0.0f))"]
    results = evaluate(device, "float", [x], [*expressions, "sin(a)", "cos(a)"], math="fast")
    assert [set(results[name]) for name in expressions] == [{1}, {-1}, {0}, {np.inf}, {1}]
    assert abs(results["sin(a)"][:-1]).max() <= 1
    assert abs(results["cos(a)"][:-1]).max() <= 1


def test_constants(device):
    values = {
        "E": np.e,
        "LOG2E": np.log2(np.e),
        "LOG10E": np.log10(np.e),
        "LN2": np.log(2),
        "LN10": np.log(10),
        "PI": np.pi,
        "PI_2": np.pi / 2,
        "PI_4": np.pi / 4,
        "1_PI": 1 / np.pi,
        "2_PI": 2 / np.pi,
        "2_SQRTPI": 2 / np.sqrt(np.pi),
        "SQRT2": np.sqrt(2),
        "SQRT1_2": np.sqrt(0.5),
    }
    expected = {"INFINITY": np.inf, "isnan(NAN)": 1}
    formats = [("F", "float", 2**128 - 2**104), ("H", "half", 65504), ("BF", "bfloat", 255 << 120)]
    for suffix, type_name, largest in formats:
        dtype = dtype_of(type_name)
        expected |= {f"M_{name}_{suffix}": float(dtype.type(x)) for name, x in values.items()}
        expected |= {f"MAX{type_name.upper()}": largest, f"HUGE_VAL{suffix}": np.inf}
        expected[f"sizeof(M_PI_{suffix})"] = dtype.itemsize
    results = evaluate(device, "float", [[0]], list(expected))
    assert {name: float(value[0]) for name, value in results.items()} == expected
