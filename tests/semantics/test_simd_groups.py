"""Which lanes a SIMD-group function sees, in partial SIMD-groups and under divergence."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .support import among, build, chunks, per_thread, random_uints

# The last SIMD-group has 13 lanes.
X = random_uints(64 * 2 + 45)
EVERY = np.ones(X.size, bool)
LANE = np.arange(X.size) % 32


def check(device, body, expected, helpers=""):
    assert_array_equal(per_thread(device, body, X, helpers=helpers), expected)


@pytest.mark.parametrize(
    ("grid", "group"),
    [((100, 1), (50, 1)), ((5, 1), (64, 1)), ((21, 19), (16, 16)), ((10, 18), (5, 9))],
    ids=str,
)
def test_simd_groups_are_runs_of_32_in_the_shrunken_threadgroup(device, grid, group):
    kernel = build(
        device,
        """kernel void total(device uint* x, uint2 at IN_GRID, uint2 grid [[threads_per_grid]]) {
            x[at.y * grid.x + at.x] = simd_sum(x[at.y * grid.x + at.x]);
        }""",
    )
    x = random_uints(grid[0] * grid[1]).reshape(grid[::-1])
    expected = x.copy()
    for rows in chunks(grid[1], group[1]):
        for columns in chunks(grid[0], group[0]):
            tile = expected[rows, columns]
            tile[:] = among(np.ones(tile.size, bool), tile.ravel()).reshape(tile.shape)
    kernel(x, threads=grid, group_size=group)
    assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("call", "combine"),
    [
        ("simd_min(x + 1)", lambda x: x.min() + 1),
        ("simd_sum(1u)", len),
        ("simd_and(x | 0xff00)", lambda x: np.bitwise_and.reduce(x) | 0xFF00),
        ("uint(-simd_max(-float(x)))", np.min),
        ("simd_prefix_exclusive_sum(x)", lambda x: x.cumsum() - x),
        ("simd_broadcast_first(x)", lambda x: x[0]),
        ("simd_is_first()", lambda x: np.arange(len(x)) == 0),
        ("simd_all(x % 3 == 1) + 2 * simd_any(x % 3 == 0)", lambda x: (x % 3 == 1).all()),
    ],
    ids=["min", "count", "and", "float-max", "prefix", "first", "is-first", "votes"],
)
def test_only_lanes_in_the_branch_take_part(device, call, combine):
    check(device, f"if (x % 3) r = {call};", among(X % 3 != 0, X, combine))


def test_ballots_have_a_bit_for_each_active_lane(device):
    body = (
        "if (x % 3) r = uint(ulong(simd_ballot(x & 1))) ^ ~uint(ulong(simd_active_threads_mask()));"
    )
    bits, active = (1 << LANE).astype(np.uint32), X % 3 != 0
    check(device, body, (among(active, bits * (X & 1)) ^ ~among(active, bits)) * active)


def test_identical_calls_in_two_arms_stay_apart(device):
    odd = X % 2 == 1
    body = "if (x % 2) r = simd_sum(x); else r = simd_sum(x);"
    check(device, body, among(odd, X) + among(~odd, X))


def test_a_call_before_a_branch_is_not_moved_into_it(device):
    body = "uint total = simd_sum(x); if (x % 2) r = total + 2 * simd_sum(x);"
    check(device, body, among(EVERY, X) * (X % 2) + 2 * among(X % 2 == 1, X))


def test_lanes_meet_again_between_branches_on_one_condition(device):
    body = "if (x % 2) out[i] = 1; r = simd_sum(x); if (x % 2) r += simd_max(x);"
    check(device, body, among(EVERY, X) + among(X % 2 == 1, X, np.max))


def test_the_body_of_a_short_circuit_condition_runs_once(device):
    body = "if (x % 2 || input[i / 2] % 3 == 0) r = simd_sum(x); else r = simd_max(x);"
    taken = (X % 2 == 1) | (X[np.arange(X.size) // 2] % 3 == 0)
    check(device, body, among(taken, X) + among(~taken, X, np.max))


def test_the_right_of_a_short_circuit_sees_only_lanes_that_need_it(device):
    body = "r = x % 2 && x == simd_max(x); r += 2 * (x % 2 || x == simd_min(x));"
    odd = X % 2 == 1
    first = odd & (among(odd, X, np.max) == X)
    check(device, body, first + 2 * (odd | (among(~odd, X, np.min) == X)))


def test_each_iteration_sees_the_lanes_still_in_the_loop(device):
    body = "for (uint k = 0; k < x % 6; ++k) r += simd_sum(x); r += simd_min(x);"
    check(device, body, sum(among(k < X % 6, X) for k in range(6)) + among(EVERY, X, np.min))


def test_lanes_that_continue_come_back_for_the_next_iteration(device):
    body = """
        uint k = 0;
        while (k < 4) {
            r += simd_sum(1u);
            if ((x >> k++) & 1) continue;
            r += simd_sum(x);
        }"""
    skipping = sum(among((X >> k) & 1 == 0, X) for k in range(4))
    check(device, body, 4 * among(EVERY, X, len) + skipping)


def test_a_block_that_breaks_runs_in_each_iteration(device):
    body = "for (uint k = 0;; ++k) { if (x % 4 == k) { r = simd_sum(x); break; } }"
    check(device, body, sum(among(k == X % 4, X) for k in range(4)))


def test_code_after_a_loop_runs_once(device):
    body = "for (uint k = 0;; ++k) { if (x % 4 == k) break; } r = simd_sum(x);"
    check(device, body, among(EVERY, X))


def test_an_inner_loop_ends_before_the_outer_goes_on(device):
    body = """
        for (uint a = 0; a < x % 3; ++a) {
            for (uint b = 0; b < x % 4; ++b) r += simd_sum(x);
            r += simd_max(x);
        }"""
    expected = sum(among((a < X % 3) & (b < X % 4), X) for a in range(3) for b in range(4))
    check(device, body, expected + sum(among(a < X % 3, X, np.max) for a in range(3)))


def test_lanes_that_returned_are_inactive(device):
    body = """
        if (x % 5 == 0) return;
        for (uint k = 0; k < 3; ++k) { if (x % 7 == k) return; r += simd_sum(x); }"""
    alive = [(X % 5 != 0) & (k < X % 7) for k in range(3)]
    check(device, body, sum(among(active, X) for active in alive) * alive[-1])


def test_lanes_return_from_a_call_together(device):
    helpers = """uint early(uint x) {
        for (uint k = 0; k < 3; ++k) if (x % 4 == k) return simd_sum(x);
        return 0;
    }"""
    expected = sum(among(k == X % 4, X) for k in range(3)) + among(EVERY, X, np.max)
    check(device, "r = early(x); r += simd_max(x);", expected, helpers)


def test_a_waterfall_loop_groups_lanes_by_key(device):
    body = """
        while (true) {
            if (simd_broadcast_first(x % 9) == x % 9) { r = simd_sum(x); break; }
        }"""
    check(device, body, sum(among(key == X % 9, X) for key in range(9)))


def test_lanes_take_turns_in_order(device):
    body = """
        threadgroup uint total[2];
        if (simd_is_first()) total[local / 32] = 0;
        for (bool done = false; !done;) {
            simdgroup_barrier(mem_flags::mem_threadgroup);
            if (simd_is_first()) { r = total[local / 32] += x; done = true; }
            simdgroup_barrier(mem_flags::mem_threadgroup);
        }"""
    check(device, body, among(EVERY, X, np.cumsum))


def test_cases_of_a_switch_join_where_they_fall_through(device):
    body = """
        switch (x % 4) {
            case 0: r += simd_sum(x);
            case 1: r += simd_max(x); break;
            default: r += simd_min(x);
        }"""
    key = X % 4
    check(device, body, among(key == 0, X) + among(key < 2, X, np.max) + among(key >= 2, X, np.min))


def test_shuffles_between_active_lanes(device):
    body = "if (lane < 12) r = simd_shuffle(x, ushort(11 - lane)) + simd_shuffle_xor(x, 1);"
    index, active = np.arange(X.size), LANE < 12
    expected = np.zeros_like(X)
    expected[active] = X[(index - 2 * LANE + 11)[active]] + X[index[active] ^ 1]
    check(device, body, expected)


def test_a_result_is_uniform_only_within_its_simd_group(device):
    body = (
        "uint rounds = simd_sum(x) % 5; for (uint k = 0; k < rounds; ++k) r += input[k + rounds];"
    )
    check(device, body, [X[rounds : 2 * rounds].sum() for rounds in among(EVERY, X) % 5])


def test_quads_see_their_active_lanes(device):
    active = X % 3 != 0
    totals = np.add.reduceat(X * active, np.arange(0, X.size, 4)).repeat(4)[: X.size]
    check(device, "if (x % 3) r = quad_sum(x);", totals * active)


def test_a_reduction_in_two_levels_after_an_early_return(device):
    body = """
        threadgroup uint partial[2];
        if (local < 2) partial[local] = 0;
        BARRIER;
        if (x % 4 == 0) return;
        uint total = simd_sum(x);
        if (simd_is_first()) partial[local / 32] = total;
        BARRIER;
        r = partial[0] + partial[1] + simd_sum(1u);"""
    active = X % 4 != 0
    totals = np.add.reduceat(X * active, np.arange(0, X.size, 64)).repeat(64)[: X.size]
    check(device, body, totals * active + among(active, X, len))


@pytest.mark.parametrize("run", [4, 8, 16, 32])
@pytest.mark.parametrize("shape", [(64,), (4, 16), (8, 8)], ids=str)
def test_a_shuffle_of_what_neighbouring_lanes_share(device, run, shape):
    kernel = build(
        device,
        f"""kernel void k(device uint2* x, uint t [[thread_index_in_threadgroup]]) {{
            x[t] = uint2(simd_shuffle(t / {run}, t * 7 % 32), simd_shuffle(t / {run}, x[t].y));
        }}""",
    )
    t = np.arange(64, dtype=np.uint32)
    x = np.stack([t, t * 11 % 32], axis=1)
    kernel(x, groups=1, group_size=shape)
    assert_array_equal(x.T, [(t // 32 * 32 + t * step % 32) // run for step in (7, 11)])
