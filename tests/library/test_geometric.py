"""The geometric functions."""

import numpy as np
import pytest

from .harness import dtype_of, evaluate, split


def dot(x, y):
    return (x * y).sum(axis=1, keepdims=True)


def refract(incident, normal, eta):
    cosine = dot(normal, incident)
    k = 1 - eta**2 * (1 - cosine**2)
    return np.where(k < 0, 0, eta * incident - (eta * cosine + np.sqrt(k)) * normal)


@pytest.mark.parametrize(
    ("type_name", "math"),
    [
        ("float2", "fast"),
        ("packed_float3", "fast"),
        ("float4", "safe"),
        ("packed_half3", "fast"),
        ("half4", "safe"),
    ],
)
def test_geometric_functions(device, type_name, math):
    scalar, size = split(type_name)
    # Sixteenths keep the products exact, so that nothing cancels.
    a, b, c = np.random.default_rng(5).choice(np.arange(-15, 16, 2) / 16, (3, 200, size))
    cases = {
        "dot(a, b)": dot(a, b),
        "length(a)": np.sqrt(dot(a, a)),
        "length_squared(a)": dot(a, a),
        "distance(a, b)": np.sqrt(dot(a - b, a - b)),
        "distance_squared(a, b)": dot(a - b, a - b),
        "normalize(a)": a / np.sqrt(dot(a, a)),
        "faceforward(a, b, c)": np.where(dot(c, b) < 0, a, -a),
        "reflect(a, b)": a - 2 * dot(b, a) * b,
        "refract(a, b, 0.5h)": refract(a, b, 0.5),
        "refract(a, b, 2.0h)": refract(a, b, 2.0),
    }
    if size == 3:
        cases["cross(a, b)"] = np.cross(a, b)
    if scalar == "float":
        for space in ("fast", "precise"):
            for call in ("length(a)", "distance(a, b)", "normalize(a)"):
                cases[f"{space}::{call}"] = cases[call]
    operands = [a.ravel(), b.ravel(), c.ravel()]
    tolerance = 4 * float(np.finfo(dtype_of(type_name)).eps)
    for expression, actual in evaluate(device, type_name, operands, list(cases), math=math).items():
        expected = np.broadcast_to(cases[expression], a.shape).ravel()
        absolute = 4 * tolerance * expression.startswith("refract")
        np.testing.assert_allclose(actual, expected, tolerance, absolute, err_msg=expression)
