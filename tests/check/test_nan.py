"""The search for the first NaN."""

import numpy as np
import pytest

import anymetal as am


@pytest.fixture(autouse=True)
def _seek_nans(checker, monkeypatch):
    monkeypatch.setenv("ANYMETAL_CHECK", "nan")


def test_it_is_off_by_default(bench, monkeypatch):
    monkeypatch.delenv("ANYMETAL_CHECK")
    assert np.isnan(bench.run("y[i] = x[i] / x[i];")[0])


def test_only_the_first_is_reported(bench):
    body = """
    float ratio = x[i] / (x[i] + BUG(0, 1));  // error
    float scaled = ratio * 2;
    y[i] = scaled + 1;
    """
    bench.plant(body, "first NaN: thread 0 computes 0.0 / 0.0")


def test_a_row_that_is_all_masked(bench):
    body = """
    float score = i < 32 ? x[i] : BUG(-INFINITY, -MAXFLOAT);
    float peak = simd_max(score);
    y[i] = exp(score - peak);  // error
    """
    bench.plant(body, "thread 32 computes -inf - -inf")


@pytest.mark.parametrize(
    "statement",
    [
        "float r = sqrt(v);",
        "float r = log(v);",
        "half r = sqrt(half(v));",
        "float3 r = sqrt(float3(1, 1, v));",
        "float2 r = normalize(float2(v + 1));",
        "float4 r = v + 1; r /= r;",
        "half4 r = v + 1; r /= r;",
    ],
)
def test_one_from_the_library_is_laid_at_the_call(bench, statement):
    body = f"""
    float v = i == 7 ? BUG(-1, 1) : 1;
    {statement}  // error
    """
    bench.plant(body, "first NaN: thread 7 gets a NaN")


@pytest.mark.parametrize(
    ("element", "says"),
    [("float", r"thread 8 reads a NaN from `x\[8\]`"), ("float4", ":2:.* thread 2 gets a NaN")],
)
def test_one_that_the_host_gave(checker, element, says):
    library = checker.compile(f"""
    kernel void twice(device {element}* x, uint i [[thread_position_in_grid]]) {{ x[i] *= 2; }}
    """)
    x = np.ones(16, np.float32)
    x[8] = np.nan
    with pytest.raises(am.KernelError, match=says):
        library.twice(x, threads=16 if element == "float" else 4)


@pytest.mark.parametrize("space", ["fast", "precise"])
def test_the_librarys_inner_nans_are_its_own(bench, space):
    body = f"""
    float4 v = float4(0, x[i], INFINITY, 1e30f);
    float4 sum = {space}::log(v + 1) + {space}::exp(-v) + {space}::tanh(v) + {space}::atan(v);
    sum += {space}::pow(v, 2) + {space}::asinh(v) + {space}::sqrt(v) + {space}::cosh(v);
    y[i] = sum.x + {space}::atan2(x[i], 1);
    """
    assert np.isfinite(bench.run(body)).all()
