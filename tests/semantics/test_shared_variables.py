"""Threadgroup variables that are no arrays, and pointers whose targets only their values tell.

With one SIMD-group no thread ever waits at a barrier, so nothing but the accesses themselves keeps
a compiler from moving one past another.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am

from .support import build, per_thread, random_uints

SIZES = [1, 8, 31, 32, 33, 64]


@pytest.mark.parametrize("size", SIZES)
def test_a_counter_counts_every_thread(device, size):
    body = """
        threadgroup atomic_uint count;
        if (local == 0) atomic_store_explicit(&count, 0u, memory_order_relaxed);
        BARRIER;
        atomic_fetch_add_explicit(&count, 1u, memory_order_relaxed);
        BARRIER;
        if (local == 0) r = atomic_load_explicit(&count, memory_order_relaxed);"""
    out = per_thread(device, body, random_uints(2 * size), group_size=size)
    assert_array_equal(out, size * (np.arange(2 * size) % size == 0))


@pytest.mark.parametrize("size", [1, 20, 32])
@pytest.mark.parametrize(
    ("update", "combine"),
    [
        ("atomic_fetch_max_explicit(&n, x, memory_order_relaxed);", np.max),
        ("atomic_fetch_xor_explicit(&n, x, memory_order_relaxed);", np.bitwise_xor.reduce),
        ("if (local == 0) atomic_exchange_explicit(&n, x, memory_order_relaxed);", lambda x: x[0]),
        (
            """uint seen = 0;
            while (!atomic_compare_exchange_weak_explicit(
                &n, &seen, seen + x, memory_order_relaxed, memory_order_relaxed)) {}""",
            np.sum,
        ),
    ],
    ids=["max", "xor", "exchange", "compare-exchange"],
)
def test_every_kind_of_update_is_seen(device, update, combine, size):
    kernel = build(
        device,
        f"""kernel void total(device uint* data, threadgroup atomic_uint& n, uint local IN_GROUP) {{
            uint x = data[local];
            if (local == 0) atomic_store_explicit(&n, 0u, memory_order_relaxed);
            BARRIER;
            {update}
            BARRIER;
            if (local == 0) data[0] = atomic_load_explicit(&n, memory_order_relaxed);
        }}""",
    )
    x = random_uints(size) + 1
    expected = combine(x)
    kernel(x, am.threadgroup(16), threads=size, group_size=size)
    assert x[0] == expected


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "place",
    [
        "(x % 2 ? second : first)",
        "*both[x % 2]",
        "*(threadgroup uint*)(ulong(both[x % 2]) + (x >> 31))",
    ],
    ids=["chosen", "from a table", "from a number"],
)
def test_a_write_through_a_computed_pointer_is_seen(device, place, size):
    body = f"""
        threadgroup uint first, second;
        threadgroup uint* both[2] = {{&first, &second}};
        if (local == 0) first = second = 1;
        BARRIER;
        if (local == {size - 1}) {place} = x;
        BARRIER;
        if (local == 0) r = first * 1000 + second;"""
    x = random_uints(4 * size)
    written = x[size - 1 :: size]
    out = per_thread(device, body, x, group_size=size)[::size]
    assert_array_equal(out, np.where(written % 2, 1000 + written, written * 1000 + 1))


def test_a_table_may_point_into_threadgroup_arrays(device):
    body = """
        threadgroup uint tile[128];
        threadgroup uint* rows[2] = {tile + 64, tile};
        rows[0][local] = x;
        rows[1][local] = 2 * x;
        BARRIER;
        r = rows[x % 2][63 - local] + tile[local];"""
    x = random_uints(64)
    assert_array_equal(per_thread(device, body, x), x[::-1] * (1 + x % 2) + 2 * x)


@pytest.mark.parametrize("size", [1, 32, 64])
def test_a_write_through_a_stored_pointer_to_a_local_is_seen(device, size):
    body = """
        uint first[2] = {1, 2}, second[2] = {3, 4};
        thread uint* both[2] = {first, second};
        both[x % 2][x / 2 % 2] = x;
        r = first[0] + first[1] + second[0] + second[1];"""
    x = random_uints(2 * size)
    replaced = 1 + 2 * (x % 2) + x // 2 % 2
    assert_array_equal(per_thread(device, body, x, group_size=size), 10 - replaced + x)
