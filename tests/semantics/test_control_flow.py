"""Divergent control flow: each thread gets what it would get alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am

from .support import Fenced, build, per_thread, random_uints

# Two whole threadgroups, a whole SIMD-group and a partial one.
X = random_uints(64 * 2 + 45)


def check(device, body, reference, helpers=""):
    expected = [reference(x) % 2**32 for x in X.tolist()]
    assert_array_equal(per_thread(device, body, X, helpers=helpers), expected)


def test_nested_branches(device):
    def reference(x):
        if x % 2:
            return x * 3 if x % 3 else (7 if x > 500 else 8)
        return x // 2 + 1 if x % 5 == 0 else 1

    body = """
        if (x % 2) { if (x % 3) r = x * 3; else if (x > 500) r = 7; else r = 8; }
        else { if (x % 5 == 0) r = x / 2; ++r; }"""
    check(device, body, reference)


def test_a_loop_with_a_trip_count_for_each_thread(device):
    def reference(x):
        steps = 0
        while x > 1:
            x, steps = (3 * x + 1 if x % 2 else x // 2), steps + 1
        return steps

    check(device, "while (x > 1) { x = x % 2 ? 3 * x + 1 : x / 2; ++r; }", reference)


def test_nested_loops_with_break_continue_and_return(device):
    def reference(x):
        r = 0
        for a in range(x % 7):
            if (x + a) % 4 == 0:
                continue
            for b in range(6):
                if (x >> b) & 1:
                    continue
                if a * b > 9:
                    break
                if (x + a + b) % 23 == 0:
                    return r + 1_000_000
                r = r * 3 + a + b
            if r % 11 == 5:
                break
            r += 100
        return r

    body = """
        for (uint a = 0; a < x % 7; ++a) {
            if ((x + a) % 4 == 0) continue;
            for (uint b = 0; b < 6; ++b) {
                if ((x >> b) & 1) continue;
                if (a * b > 9) break;
                if ((x + a + b) % 23 == 0) { out[i] = r + 1000000; return; }
                r = r * 3 + a + b;
            }
            if (r % 11 == 5) break;
            r += 100;
        }"""
    check(device, body, reference)


def test_continue_in_a_do_loop_tests_the_condition(device):
    def reference(x):
        return sum(k for k in range(1, max(x % 9, 1) + 1) if (x + k) % 3)

    body = "uint k = 0; do { ++k; if ((x + k) % 3 == 0) continue; r += k; } while (k < x % 9);"
    check(device, body, reference)


def test_a_shared_counter_keeps_the_value_at_which_each_thread_left(device):
    body = """
        uint k = 0, square = 0;
        for (;; ++k) { square = k * k; if (square >= x) break; }
        r = input[k] + square;"""

    def reference(x):
        k = next(k for k in range(99) if k * k >= x)
        return int(X[k]) + k * k

    check(device, body, reference)


def test_uniform_values_chosen_by_a_divergent_branch_differ(device):
    body = """
        uint n;
        if (x % 3) n = input[0] % 5; else n = 6;
        for (uint k = 0; k < n; ++k) r += input[k];"""
    check(device, body, lambda x: int(X[: X[0] % 5 if x % 3 else 6].sum()))


def test_a_uniform_exit_inside_a_divergent_branch(device):
    body = """
        for (uint k = 0; k < 8; ++k) {
            if (x & (1 << k)) { if (k >= 3) break; r += 10; }
            ++r;
        }"""

    def reference(x):
        stop = next((k for k in range(3, 8) if x >> k & 1), 8)
        return stop + 10 * (x & 7).bit_count()

    check(device, body, reference)


def test_values_that_swap_on_each_iteration(device):
    body = """
        uint a = 1, b = 2, c = 3;
        for (uint k = 0; k < x % 8; ++k) { uint t = a; a = b; b = c; c = t; }
        r = a * 100 + b * 10 + c;"""
    check(device, body, lambda x: [123, 231, 312][x % 8 % 3])


def test_switch_with_fall_through_and_a_default_in_the_middle(device):
    body = """
        switch (x % 8) {
            case 0: r += 1;
            case 5: r += 10; break;
            default: r += 100;
            case 2: r += 1000; break;
            case 3: return;
            case 7: case 6: if (x > 500) break; r = 5;
        }"""

    def reference(x):
        last = 0 if x > 500 else 5
        return [11, 1100, 1000, 0, 1100, 10, last, last][x % 8]

    check(device, body, reference)


def test_a_switch_that_becomes_a_table(device):
    table = [31, 4, 159, 26, 5, 358, 97, 93]
    cases = "".join(f"case {key}: r = {value}; break;" for key, value in enumerate(table))
    check(device, f"switch (x % 11) {{ {cases} }}", lambda x: [*table, 0, 0, 0][x % 11])


def test_a_switch_in_a_loop_tells_break_from_continue(device):
    body = """
        for (uint k = 0; k < 5; ++k) {
            switch ((x >> k) & 3) { case 0: continue; case 1: break; default: r += 100; }
            ++r;
        }"""
    check(device, body, lambda x: sum([0, 1, 101, 101][x >> k & 3] for k in range(5)))


@pytest.mark.only_on("cpu", "cuda")
def test_a_jump_into_the_middle_of_a_loop_is_refused(device):
    body = """
        uint rounds = x % 5 + 1;
        switch (x % 3) {
            case 0: do { r += 1; case 1: r += 10; case 2: r += 100; } while (--rounds);
        }"""
    with pytest.raises(am.CompileError, match="middle of a loop") as error:
        per_thread(device, body, X)
    assert "case 1: r += 10;" in str(error.value)


def test_short_circuits_skip_their_effects(device):
    helpers = (
        "bool note(thread uint& r, uint digit, bool answer) { r = r * 10 + digit; return answer; }"
    )
    body = "if ((note(r, 1, x & 1) && note(r, 2, x & 2)) || note(r, 3, x & 4)) note(r, 4, true);"

    def reference(x):
        if x & 3 == 3:
            return 124
        return int(("123" if x & 1 else "13") + "4" * bool(x & 4))

    check(device, body, reference, helpers)


def test_returns_from_loops_in_nested_calls(device):
    helpers = """
        uint factor(uint n) {
            for (uint d = 2; d * d <= n; ++d) if (n % d == 0) return d;
            return n;
        }
        uint factors(uint n) {
            for (uint count = 0;; ++count) { if (n < 2) return count; n /= factor(n); }
        }"""

    def factors(n):
        return 0 if n < 2 else 1 + factors(n // next(d for d in range(2, n + 1) if n % d == 0))

    check(
        device,
        "r = x % 2 ? factors(x) : 100 + factors(x + 1);",
        lambda x: factors(x) if x % 2 else 100 + factors(x + 1),
        helpers,
    )


def test_a_loop_that_only_absent_or_masked_threads_would_never_leave(device):
    # Lanes past the grid's end hold x = 0 as well.
    body = "x %= 4; if (x != 0) { while (x < 1000) { x *= 3; ++r; } }"
    check(device, body, lambda x: [0, 7, 6, 6][x % 4])


@pytest.mark.parametrize("bounds", ["raise", "unchecked"])
def test_a_branch_that_no_thread_takes_has_no_effect(device, bounds):
    kernel = build(
        device,
        """kernel void untaken(device const uint* x, device uint* out, constant uint& far,
                               uint i IN_GRID) {
            if (x[i] > 5000) { out[0] = 1; out[1] = x[far]; out[far] = 2; }
            if (x[i] == x[7]) out[2] = 3;
        }""",
        bounds=bounds,
    )
    out = Fenced(np.zeros(3, np.uint32))
    kernel(X, out.array, 2**30, threads=X.size)
    out.assert_holds([0, 0, 3])


def test_a_loop_counts_down_to_a_negated_bound(device):
    kernel = build(
        device,
        """kernel void down(device const uint* in, device uint* out, uint i IN_GRID) {
            uint sum = 1;
            for (int k = 0; k > -int(i % 32); --k) sum = sum * 3 + in[uint(4 + k)];
            out[i] = sum;
        }""",
    )
    out = np.zeros(20, np.uint32)
    kernel(np.zeros(2, np.uint32), out, threads=out.size)
    assert out.tolist() == [3**count for count in range(out.size)]
