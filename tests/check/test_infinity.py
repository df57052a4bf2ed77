"""The search for the first infinity."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _seek_infinities(checker, monkeypatch):
    monkeypatch.setenv("ANYMETAL_CHECK", "infinity")


def test_it_is_off_by_default(bench, monkeypatch):
    monkeypatch.delenv("ANYMETAL_CHECK")
    assert np.isinf(bench.run("y[i] = 1 / x[i];")[0])


@pytest.mark.parametrize(
    ("statement", "says"),
    [
        ("float r = 1 / (v - 100);", "computes 1.0 / 0.0"),
        ("half r = v * 1000;", "converts 100000.0 to half"),
        ("half h = v, r = h * 1000.0h;", "computes 100.0 * 1000.0"),
        ("float r = exp(v);", "gets an infinity"),
        ("float r = log(100 - v);", "gets an infinity"),
        ("float4 r = exp(float4(v));", "gets an infinity"),
        ("half4 r = half4(float4(v) * 1000);", "gets an infinity"),
        ("half2 r = v; r *= 1000;", "gets an infinity"),
    ],
)
def test_only_its_origin_is_reported(bench, statement, says):
    body = f"""
    float v = i == 7 ? BUG(100, 1) : 1;
    {statement}  // error
    y[i] = float4(r.x + 1).x * 2;
    """
    if statement.startswith(("float ", "half ")):
        body = body.replace("r.x", "r")
    bench.plant(body, f"first infinity: thread 7 {says}")


def test_a_mask_is_no_fault(bench):
    body = """
    float score = i < 40 ? x[i] / 64 : -INFINITY;
    float4 wide = float4(score, -numeric_limits<float>::infinity(), 0, 1) * 2 + 1;
    half narrow = max(wide.x, wide.y) - 1;
    float peak = max(simd_max(float(narrow)), simd_sum(score));
    y[i] = exp(score - peak) + exp(wide).x;
    """
    assert np.isfinite(bench.run(body)).all()


def test_both_searches_at_once(bench, monkeypatch):
    monkeypatch.setenv("ANYMETAL_CHECK", "infinity,nan")
    body = """
    float big = exp(x[i] * BUG(2, 1));  // error
    y[i] = big - big;  // error
    """
    bench.plant(body, "[infinity]", "[nan]")
