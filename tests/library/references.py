"""The math functions in float64, with the error that each is allowed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

EXACT = 0  # or correctly rounded


@dataclass(frozen=True)
class Function:
    name: str
    arity: int
    reference: Callable
    ulps: float = EXACT
    # Given the operands, the ULPs and the absolute error of the fast form. Either is enough.
    fast: Callable | None = None
    signed_zeros: bool = True

    def call(self, namespace=""):
        return f"{namespace}{self.name}({', '.join('abc'[: self.arity])})"


class Operator(Function):
    """Its name is its whole expression."""

    def call(self, namespace=""):
        return self.name


def sinpi(x):
    turn = x - 2 * np.rint(x / 2)
    folded = np.where(abs(turn) > 0.5, np.sign(turn) - turn, turn)
    return np.where(folded == 0, np.copysign(0, x), np.sin(np.pi * folded))


def cospi(x):
    return np.sin(np.pi * (0.5 - abs(x - 2 * np.rint(x / 2))))


def powr(x, y):
    undefined = (x < 0) | np.isnan(y * np.log2(x))
    return np.where(undefined, np.nan, np.power(abs(x), y))


def fma(x, y, z):
    """Rounded to odd, so that rounding again to a narrower type is still correct."""
    product = x * y
    total = product + z
    lost = (product - (total - (total - product))) + (z - (total - product))
    inexact_and_even = (abs(lost) > 0) & (total.view(np.int64) % 2 == 0)
    return np.where(inexact_and_even, np.nextafter(total, lost * np.inf), total)


def round_away(x):
    return np.copysign(np.floor(abs(x) + 0.5), x)


def median(x, y, z):
    return np.fmax(np.fmin(x, y), np.fmin(np.fmax(x, y), z))


def fast_exp(scale):
    return lambda x: (3 + np.floor(abs(2 * scale * x)), 0)


def fast_log(ulps, near_one):
    return lambda x: (ulps, np.where((x >= 0.5) & (x <= 2), near_one, 0))


def fast_pow(x, y):
    """The errors of log2 and exp2, carried through exp2(y * log2(x))."""
    return 4 + 4 * abs(y) + 4 * abs(y * np.log2(abs(x))), 0


def fast_sine(x):
    return 0, np.where(abs(x) <= 1e6, 1e-6, 2)


def fast_tan(x):
    return np.where(abs(x) <= 1e5, 6, np.inf), 0


def fast_division(x, y):
    return np.where(abs(y) <= 2.0**126, 2.5, np.inf), 0


def fast_reciprocal(x):
    return np.where(abs(x) <= 2.0**126, 1, np.inf), 0


def fast_ulps(ulps):
    return lambda x: (ulps, 0)


def _extremum(name, arity, function):
    return Function(name, arity, lambda *x: function.reduce(x), signed_zeros=False)


FUNCTIONS = [
    Function("acos", 1, np.arccos, 4),
    Function("acosh", 1, np.arccosh, 4),
    Function("asin", 1, np.arcsin, 4),
    Function("asinh", 1, np.arcsinh, 4),
    Function("atan", 1, np.arctan, 5),
    Function("atan2", 2, np.arctan2, 6),
    Function("atanh", 1, np.arctanh, 5),
    Function("cos", 1, np.cos, 4, fast_sine),
    Function("cosh", 1, np.cosh, 4),
    Function("cospi", 1, cospi, 4),
    Function("divide", 2, np.divide, EXACT, fast_division),
    Function("exp", 1, np.exp, 4, fast_exp(1)),
    Function("exp2", 1, np.exp2, 4, fast_exp(1)),
    Function("exp10", 1, lambda x: 10.0**x, 4, fast_exp(np.log2(10))),
    Function("log", 1, np.log, 4, fast_log(3, 2.0**-21)),
    Function("log2", 1, np.log2, 4, fast_log(2, 2.0**-22)),
    Function("log10", 1, np.log10, 4, fast_log(4, 2.0**-22)),
    Function("pow", 2, np.power, 16, fast_pow),
    Function("powr", 2, powr, 16, fast_pow),
    Function("rsqrt", 1, lambda x: 1 / np.sqrt(x), EXACT, fast_ulps(2)),
    Function("sin", 1, np.sin, 4, fast_sine),
    Function("sinh", 1, np.sinh, 4),
    Function("sinpi", 1, sinpi, 4),
    Function("sqrt", 1, np.sqrt, EXACT, fast_ulps(3)),
    Function("tan", 1, np.tan, 6, fast_tan),
    Function("tanh", 1, np.tanh, 5, fast_ulps(8)),
    Function("tanpi", 1, lambda x: sinpi(x) / cospi(x), 6),
    Function("abs", 1, np.abs),
    Function("ceil", 1, np.ceil),
    Function("copysign", 2, np.copysign),
    Function("fabs", 1, np.abs),
    Function("fdim", 2, lambda x, y: np.where(x <= y, 0, x - y)),
    Function("floor", 1, np.floor),
    Function("fma", 3, fma),
    Function("fmod", 2, np.fmod),
    Function("rint", 1, np.rint),
    Function("round", 1, round_away),
    Function("trunc", 1, np.trunc),
    *(_extremum(name, 2, np.fmax) for name in ("fmax", "max")),
    *(_extremum(name, 2, np.fmin) for name in ("fmin", "min")),
    *(_extremum(name, 3, np.fmax) for name in ("fmax3", "max3")),
    *(_extremum(name, 3, np.fmin) for name in ("fmin3", "min3")),
    *(Function(name, 3, median, signed_zeros=False) for name in ("fmedian3", "median3")),
]


OPERATORS = [
    Operator("a + b", 2, np.add),
    Operator("a - b", 2, np.subtract),
    Operator("a * b", 2, np.multiply),
    Operator("a / b", 2, np.divide, EXACT, fast_division),
    Operator("1 / a", 1, np.reciprocal, EXACT, fast_reciprocal),
]


def outside_bound(actual, exact, ulps, absolute=0, *, signed_zeros=True):
    """Where `actual` is further from `exact` than allowed. Special values must match."""
    info = np.finfo(actual.dtype)
    overflow = 2.0**info.maxexp
    must_round = (ulps == EXACT) & (absolute == 0)
    exact = np.where(must_round | (abs(exact) > 2 * overflow), exact.astype(actual.dtype), exact)
    value = actual.astype(np.float64)

    _, exponent = np.frexp(np.clip(abs(exact), float(info.tiny), float(info.max)))
    allowed = np.maximum(np.ldexp(np.float64(ulps), exponent - 1 - info.nmant), absolute)
    close = (
        abs(np.clip(value, -overflow, overflow) - np.clip(exact, -overflow, overflow)) <= allowed
    )
    if actual.dtype == np.float32:
        close |= (value == 0) & (abs(exact) < float(info.tiny) + allowed)

    special = ~np.isfinite(exact) | (exact == 0)
    same = (value == exact) | (np.isnan(value) & np.isnan(exact))
    if signed_zeros:
        same &= (exact != 0) | (np.signbit(value) == np.signbit(exact))
    # An absolute bound holds at a zero of the function too, and an infinite bound everywhere.
    loose = ((absolute != 0) & (exact == 0)) | (np.isinf(ulps) & np.isfinite(exact))
    return ~np.where(special & ~loose, same, same | close)
