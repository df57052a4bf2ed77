"""SIMD-group and quad functions, with all lanes active, under divergence and in partial groups."""

import functools
import operator

import numpy as np
import pytest

from ..api.helpers import PRELUDE
from ..marks import long_after
from .harness import assert_no_failures, dtype_of, split

WIDTHS = {"simd": 32, "quad": 4}
GROUP = 32 * 5 + 22  # so the last SIMD-group and the last quad are partial


def activity():
    """Which threads of two groups call the functions: a different pattern in each SIMD-group."""
    rng, lane = np.random.default_rng(11), np.arange(32)
    first = [lane >= 0, lane < 13, lane >= 7, lane % 2 == 1, lane == 31, lane[:22] >= 0]
    second = [rng.random(32) < share for share in (0.1, 0.3, 0.5, 0.7, 0.9, 0.6)]
    return np.concatenate([*first, np.concatenate(second)[:GROUP]])


def run(device, type_name, expressions, operands, result):
    """The value of each expression in each thread, as rows of components."""
    count = 2 * GROUP
    stores = "\n".join(
        f"out[{row * count} + i] = {result}({expression});"
        for row, expression in enumerate(expressions)
    )
    source = f"""{PRELUDE}
        kernel void lanes(device const {type_name}* as, device const {type_name}* bs,
                          device const uchar* active, device {result}* out,
                          uint i [[thread_position_in_grid]],
                          ushort lane [[thread_index_in_simdgroup]]) {{
            {type_name} a = as[i], b = bs[i];
            if (active[i]) {{
                {stores}
            }}
        }}"""
    out = np.zeros((len(expressions), count, split(result)[1]), dtype_of(result))
    arguments = [*(x.ravel() for x in operands), activity().astype(np.uint8), out.reshape(-1)]
    device.compile(source).lanes(*arguments, threads=count, group_size=GROUP)
    return dict(zip(expressions, out, strict=True))


def check(device, type_name, width, operands, cases, result=None):
    """Each case takes the active lanes' `a` and `b` by position, and the caller's position.

    Reading an inactive lane is undefined, so a case that does so is not checked.
    """
    results = run(device, type_name, list(cases), operands, result or type_name)
    failures, active = [], np.flatnonzero(activity())
    for expression, reference in cases.items():
        checked = 0
        for thread in active:
            own = int(thread % GROUP % width)
            start = thread - own
            peers = [
                t for t in active if start <= t < start + width and t // GROUP == start // GROUP
            ]
            a, b = ({int(t - start): operand[t] for t in peers} for operand in operands)
            try:
                expected = reference(a, b, own)
            except KeyError:
                continue
            checked += 1
            actual = results[expression][thread]
            if not (actual == expected).all():
                failures.append(f"{expression} in thread {thread} gave {actual}, not {expected}")
                break
        else:
            assert checked >= 32, expression
    assert_no_failures(failures)


def moves(prefix):
    width = WIDTHS[prefix]

    def filled(a, b, own, offset, segment):
        position = own % segment + offset
        return (a if 0 <= position < segment else b)[own - own % segment + position % segment]

    cases = {
        "broadcast(a, 2)": lambda a, b, own: a[2],
        "broadcast_first(a)": lambda a, b, own: a[min(a)],
        f"shuffle(a, (lane * 7 + 3) % {width})": lambda a, b, own: a[(own * 7 + 3) % width],
        "shuffle_xor(a, 3)": lambda a, b, own: a[own ^ 3],
        "shuffle_up(a, 2)": lambda a, b, own: a[own - 2 if own >= 2 else own],
        "shuffle_down(a, 3)": lambda a, b, own: a[own + 3 if own + 3 < width else own],
        "shuffle_rotate_up(a, 1)": lambda a, b, own: a[(own - 1) % width],
        "shuffle_rotate_down(a, 3)": lambda a, b, own: a[(own + 3) % width],
    }
    for direction, sign in [("up", -1), ("down", 1)]:
        name = f"shuffle_and_fill_{direction}"
        cases[f"{name}(a, b, 3)"] = functools.partial(filled, offset=3 * sign, segment=width)
        cases[f"{name}(a, b, 1, {width // 2})"] = functools.partial(
            filled, offset=sign, segment=width // 2
        )
    return {f"{prefix}_{call}": case for call, case in cases.items()}


def fold(function, taken, identity=None):
    """A case that combines `a`, or `b` for products, over the lanes that are taken."""

    def case(a, b, own):
        values = [x for at, x in (b if identity == 1 else a).items() if taken(at, own)]
        return functools.reduce(function, values) if values else identity

    return case


def reductions(prefix, integers):
    def everywhere(at, own):
        return True

    cases = {"min(a)": fold(np.minimum, everywhere), "max(a)": fold(np.maximum, everywhere)}
    scopes = {"": everywhere, "prefix_inclusive_": operator.le, "prefix_exclusive_": operator.lt}
    for scope, taken in scopes.items():
        cases[f"{scope}sum(a)"] = fold(np.add, taken, 0)
        cases[f"{scope}product(b)"] = fold(np.multiply, taken, 1)
    if integers:
        for name in ("and", "or", "xor"):
            cases[f"{name}(a)"] = fold(getattr(np, f"bitwise_{name}"), everywhere)
    return {f"{prefix}_{call}": case for call, case in cases.items()}


@pytest.mark.parametrize(
    ("prefix", "type_name"),
    [
        *long_after(
            2, [("simd", name) for name in ("float", "int", "half2", "uint2", "char", "ushort")]
        ),
        *long_after(1, [("quad", name) for name in ("half", "float2", "short", "ulong")]),
    ],
)
def test_moves_and_reductions(device, prefix, type_name):
    dtype, shape = dtype_of(type_name), (2 * GROUP, split(type_name)[1])
    rng, integers = np.random.default_rng(13), dtype.kind != "f"
    if integers:
        a, b = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, *shape), dtype)
        b |= 1
    else:
        # Sums and products of these are exact in any order.
        a = rng.integers(-60, 60, shape).astype(dtype)
        b = rng.choice([1, -1, 1, -1, 2, 0.5], shape).astype(dtype)
    check(device, type_name, WIDTHS[prefix], [a, b], moves(prefix) | reductions(prefix, integers))


@pytest.mark.parametrize("prefix", WIDTHS)
def test_votes(device, prefix):
    width = WIDTHS[prefix]
    a, b = (np.random.default_rng(17).random((2, 2 * GROUP)) < [[0.9], [0.1]]).astype(np.int32)
    a[:32] = 1

    def mask(call):
        return f"{prefix}_vote::vote_t({prefix}_{call}) & {(1 << width) - 1}u"

    cases = {
        f"{prefix}_all(a != 0)": lambda a, b, own: all(a.values()),
        f"{prefix}_any(b != 0)": lambda a, b, own: any(b.values()),
        f"{prefix}_is_first()": lambda a, b, own: own == min(a),
        mask("ballot(a != 0)"): lambda a, b, own: sum(1 << at for at in a if a[at]),
        mask("active_threads_mask()"): lambda a, b, own: sum(1 << at for at in a),
        f"{prefix}_ballot(a != 0).all()": lambda a, b, own: sum(a.values()) == width,
        f"{prefix}_ballot(b != 0).any()": lambda a, b, own: any(b.values()),
    }
    check(device, "int", width, [a, b], cases, result="uint")
