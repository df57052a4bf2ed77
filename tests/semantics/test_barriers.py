"""Barriers and threadgroup memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am

from .support import build, chunks, per_thread, random_uints

X = random_uints(64 * 3)
GROUPS = X.reshape(-1, 64)


@pytest.mark.parametrize("group", [1, 20, 64, 100, 1024])
def test_edge_groups_wait_only_for_threads_that_exist(device, group):
    kernel = build(
        device,
        """kernel void reverse(device uint* x, uint i IN_GRID, uint local IN_GROUP,
                               uint size [[threads_per_threadgroup]]) {
            threadgroup uint tile[1024];
            tile[local] = x[i];
            BARRIER;
            x[i] = tile[size - 1 - local];
        }""",
    )
    before = random_uints(2 * group + group // 3)
    x = before.copy()
    kernel(x, threads=x.size, group_size=group)
    assert_array_equal(x, np.concatenate([before[part][::-1] for part in chunks(x.size, group)]))


def test_a_tiled_transpose_with_ragged_edges(device):
    kernel = build(
        device,
        """kernel void transpose_tiles(device const uint* x, device uint* out, uint local IN_GROUP,
                uint2 at IN_GRID, uint2 grid [[threads_per_grid]],
                uint2 cell [[thread_position_in_threadgroup]],
                uint2 size [[threads_per_threadgroup]]) {
            threadgroup uint tile[16][17];
            tile[cell.y][cell.x] = x[at.y * grid.x + at.x];
            BARRIER;
            uint2 source(local / size.y, local % size.y), corner = at - cell;
            out[(corner.x + source.x) * grid.y + corner.y + source.y] = tile[source.y][source.x];
        }""",
    )
    x = random_uints(37 * 21).reshape(21, 37)
    out = np.zeros((37, 21), np.uint32)
    kernel(x, out, threads=(37, 21), group_size=(16, 16))
    assert_array_equal(out, x.T)


@pytest.mark.parametrize(
    ("condition", "leaves"),
    [
        ("local >= 40", lambda x, local: local >= 40),
        ("local < 32", lambda x, local: local < 32),
        ("x % 3 == 0", lambda x, local: x % 3 == 0),
        ("local != 63", lambda x, local: local != 63),
    ],
    ids=["tail", "first-simd-group", "scattered", "all-but-one"],
)
def test_threads_that_returned_do_not_count(device, condition, leaves):
    body = f"""
        threadgroup uint tile[64];
        tile[local] = 0;
        if ({condition}) return;
        BARRIER;
        tile[local] = x;
        BARRIER;
        for (uint k = 0; k < 64; ++k) r += tile[k];"""
    stays = ~leaves(GROUPS, np.arange(64))
    expected = (GROUPS * stays).sum(axis=1, keepdims=True) * stays
    assert_array_equal(per_thread(device, body, X), expected.ravel())


def test_what_a_thread_writes_before_returning_is_seen_after_the_barrier(device):
    body = """
        threadgroup uint tile[64];
        if (local % 2 == 0) {
            BARRIER;
            r = tile[63 - local];
        } else {
            tile[local] = x;
        }"""
    expected = GROUPS[:, ::-1] * (np.arange(64) % 2 == 0)
    assert_array_equal(per_thread(device, body, X), expected.ravel())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        # The optimiser moves this write to the loops' exits.
        (
            """for (uint j = 0; j < x + 5; ++j) {
                tile[local] = max(tile[local], j);
                if (j == x + local % 2 * 2000000 - 2000000) return;
            }""",
            "",
        ),
        # It would make these two writes one.
        ("if (local % 2) { tile[local] = x; return; }", "out[i] = r; tile[local] = r; return;"),
    ],
    ids=["in a loop", "like a later write"],
)
def test_a_write_on_the_way_out_stays_before_the_barrier(device, before, after):
    kernel = build(
        device,
        f"""kernel void leave(device const uint* in, device uint* out, uint i IN_GRID,
                              uint local [[thread_index_in_threadgroup]]) {{
            threadgroup uint tile[64];
            uint x = in[i];
            tile[local] = 0;
            BARRIER;
            {before}
            BARRIER;
            uint r = tile[63 - local];
            {after}
            out[i] = r;
        }}""",
    )
    out = np.zeros_like(X)
    kernel(X, out, threads=X.size, group_size=64)
    assert_array_equal(out, (GROUPS[:, ::-1] * (np.arange(64) % 2 == 0)).ravel())


def test_threads_drop_out_of_a_reduction_one_round_at_a_time(device):
    body = """
        threadgroup uint tile[64];
        tile[local] = x;
        for (uint step = 32; step > 0; step /= 2) {
            BARRIER;
            if (local >= step) return;
            tile[local] += tile[local + step];
        }
        r = tile[0];"""
    expected = GROUPS.sum(axis=1, keepdims=True) * (np.arange(64) == 0)
    assert_array_equal(per_thread(device, body, X), expected.ravel())


def test_a_scan_with_barriers_in_a_loop(device):
    body = """
        threadgroup uint tile[64];
        r = x;
        for (uint step = 1; step < 64; step *= 2) {
            tile[local] = r;
            BARRIER;
            if (local >= step) r += tile[local - step];
            BARRIER;
        }"""
    assert_array_equal(per_thread(device, body, X), GROUPS.cumsum(axis=1).ravel())


def test_barriers_under_conditions_that_the_group_reads_from_memory(device):
    body = """
        threadgroup uint tile[64];
        r = x;
        for (uint round = 0; round < 9; ++round) {
            tile[local] = r;
            BARRIER;
            uint leader = tile[0], next = tile[(local + 1) % 64];
            BARRIER;
            if (leader % 7 == 0) break;
            r = next;
            if (leader % 2) continue;
            tile[63 - local] = r + 1;
            BARRIER;
            r = tile[local];
            BARRIER;
        }"""

    def reference(r):
        for _ in range(9):
            if (leader := r[0]) % 7 == 0:
                break
            r = np.roll(r, -1) if leader % 2 else np.roll(r, -1)[::-1] + 1
        return r

    assert_array_equal(per_thread(device, body, X), np.concatenate([reference(r) for r in GROUPS]))


def test_barriers_in_called_functions(device):
    helpers = """
        uint fetch(threadgroup uint* tile, uint local, uint value, uint from) {
            tile[local] = value;
            BARRIER;
            uint fetched = tile[from % 64];
            BARRIER;
            return fetched;
        }
        uint both_neighbours(threadgroup uint* tile, uint local, uint value) {
            uint left = fetch(tile, local, value, local - 1);
            return left + fetch(tile, local, value, local + 1);
        }"""
    body = """
        threadgroup uint tile[64];
        r = x;
        for (uint k = 0; k < 2; ++k) r = both_neighbours(tile, local, r);"""
    expected = np.roll(GROUPS, 2, axis=1) + 2 * GROUPS + np.roll(GROUPS, -2, axis=1)
    assert_array_equal(per_thread(device, body, X, helpers=helpers), expected.ravel())


def test_values_of_every_kind_live_across_a_barrier(device):
    body = """
        threadgroup uint tile[64];
        bool odd = x % 2;
        uchar small = x;
        half fraction = half(x % 16) / 4.0h;
        ulong wide = ulong(x) << 33;
        float3 vector = float3(x, 1, 2);
        uint array[4] = {x, x + 1, x + 2, x + 3};
        device const uint* pointer = input + (odd ? i : 0);
        tile[local] = x;
        BARRIER;
        uint stale = tile[63 - local];
        BARRIER;
        tile[local] = 5;
        BARRIER;
        r = odd + small + uint(fraction * 4.0h) + uint(wide >> 32) + uint(vector.x + vector.z)
            + array[stale % 4] + *pointer + stale + tile[63 - local];"""
    stale = GROUPS[:, ::-1].ravel()
    expected = X % 2 + X % 256 + X % 16 + 2 * X + (X + 2) + (X + stale % 4)
    expected += np.where(X % 2, X, X[0]) + stale + 5
    assert_array_equal(per_thread(device, body, X), expected)


def test_a_barrier_orders_device_memory_within_a_group(device):
    body = """
        out[i] = x;
        threadgroup_barrier(mem_flags::mem_device);
        r = out[i ^ 63];
        threadgroup_barrier(mem_flags::mem_device);"""
    assert_array_equal(per_thread(device, body, X), GROUPS[:, ::-1].ravel())


@pytest.mark.parametrize(
    ("qualifier", "barrier"),
    [("", "simdgroup_barrier(mem_flags::mem_threadgroup)"), ("volatile", "")],
    ids=["simdgroup_barrier", "volatile"],
)
def test_lanes_talk_through_memory(device, qualifier, barrier):
    body = f"""
        threadgroup uint storage[64];
        {qualifier} threadgroup uint* tile = storage;
        tile[local] = x;
        {barrier};
        for (uint step = 16; step > 0; step /= 2) {{
            if (lane < step) tile[local] += tile[local + step];
            {barrier};
        }}
        r = tile[local - lane];"""
    assert_array_equal(per_thread(device, body, X), X.reshape(-1, 32).sum(axis=1).repeat(32))


def test_static_and_host_sized_arrays_are_all_separate(device):
    kernel = build(
        device,
        """kernel void three(device uint* out, threadgroup uchar* bytes, threadgroup uint4* quads,
                             uint i IN_GRID, uint local IN_GROUP) {
            threadgroup ushort shorts[48];
            bytes[local] = local;
            quads[local] = uint4(i, 0, 0, 1000);
            shorts[local] = 2 * local;
            BARRIER;
            uint other = 47 - local;
            out[i] = bytes[other] + quads[other].x + quads[other].w + shorts[other];
        }""",
    )
    out = np.zeros(96, np.uint32)
    kernel(out, am.threadgroup(48), am.threadgroup(48 * 16), threads=96, group_size=48)
    other = np.tile(np.arange(48)[::-1], 2)
    assert_array_equal(out, 4 * other + np.repeat([0, 48], 48) + 1000)


def test_each_of_many_groups_has_its_own_32_kib(device):
    kernel = build(
        device,
        """kernel void fill(device uint* out, uint local IN_GROUP,
                            uint group [[threadgroup_position_in_grid]]) {
            threadgroup uint tile[8192];
            for (uint k = local; k < 8192; k += 128) tile[k] = group + k;
            BARRIER;
            uint total = 0;
            for (uint k = 0; k < 64; ++k) total += tile[8191 - local * 64 - k];
            out[group * 128 + local] = total;
        }""",
    )
    out = np.zeros((40, 128), np.uint32)
    kernel(out, groups=40, group_size=128)
    tiles = np.arange(40)[:, None] + np.arange(8192)[::-1]
    assert_array_equal(out, tiles.reshape(40, 128, 64).sum(axis=2))
