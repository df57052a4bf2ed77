"""Grids, threadgroups and their limits."""

import itertools

import numpy as np
import pytest

import anymetal as am

from .helpers import build

SOURCE = """
kernel void visit(device uint* visits, uint3 p [[thread_position_in_grid]]) {
    visits[(p.z * 8 + p.y) * 300 + p.x] += 1;
}
kernel void narrow(device uint* out, ushort i [[thread_position_in_grid]]) { out[0] = 1; }
kernel void with_barrier() { threadgroup_barrier(mem_flags::mem_threadgroup); }
kernel void with_built_in(device uint* out, uint i [[thread_position_in_threadgroup]]) {
    out[i] = i;
}
kernel void with_memory(device uint* out, uint i [[thread_position_in_grid]]) {
    threadgroup uint words[64];
    words[i] = i;
    out[i] = words[out[i]];
}
kernel void with_both(device uint* out, threadgroup uint* more,
                      uint i [[thread_position_in_grid]]) {
    threadgroup uint words[4096];
    words[i] = more[i] = i;
    out[i] = words[out[i]] + more[out[i]];
}
[[max_total_threads_per_threadgroup(64)]]
kernel void capped(device uint* out, uint i [[thread_position_in_grid]]) { out[i] = i; }
"""


def assert_visits(device, expected, **launch):
    visits = np.zeros((4, 8, 300), np.uint32)
    build(device, SOURCE).visit(visits, **launch)
    x, y, z = expected
    assert (visits[:z, :y, :x] == 1).all()
    assert visits.sum() == x * y * z


@pytest.mark.parametrize(
    ("threads", "expected"),
    [
        (24, (24, 1, 1)),
        (np.int64(299), (299, 1, 1)),
        ((5,), (5, 1, 1)),
        ([7, 3], (7, 3, 1)),
        (np.array([33, 5, 3]), (33, 5, 3)),
    ],
)
def test_threads_runs_exactly_that_many(device, threads, expected):
    assert_visits(device, expected, threads=threads)


def test_24_threads_in_groups_of_256_are_24(device):
    assert_visits(device, (24, 1, 1), threads=24, group_size=256)


def test_groups_are_whole(device):
    assert_visits(device, (30, 4, 3), groups=(3, 2, 3), group_size=(10, 2))


@pytest.mark.parametrize(
    "launch", [{"threads": 0}, {"threads": (4, 0)}, {"groups": (1, 1, 0), "group_size": 8}]
)
def test_an_empty_grid_does_nothing(device, launch):
    assert_visits(device, (0, 0, 0), **launch)


def test_empty_arguments_and_an_empty_grid(device):
    empty = device.zeros(0, np.float32)
    assert build(device).add(np.zeros(0, np.float32), [], empty, threads=0) is None
    assert empty.numpy().shape == (0,)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ({}, "threads"),
        ({"group_size": 4}, "threads"),
        ({"threads": 4, "groups": 1, "group_size": 4}, "not both"),
        ({"groups": 1}, "group_size"),
        ({"threads": -1}, "threads"),
        ({"threads": 1.0}, "threads"),
        ({"threads": ()}, "threads"),
        ({"threads": "12"}, "threads"),
        ({"threads": {8, 2}}, "sequence"),
        ({"threads": (1, 1, 1, 1)}, "threads"),
        ({"threads": 2**64}, "threads"),
        ({"threads": 2**32 + 1}, "4294967297"),
        ({"groups": 2**31, "group_size": 4}, "8589934592"),
        ({"threads": 4, "group_size": 0}, "group"),
        ({"threads": 4, "group_size": 2**32 + 4}, "4294967300"),
    ],
)
def test_a_wrong_grid_is_refused(device, launch, message):
    with pytest.raises(am.ArgumentError, match=message):
        build(device).nothing(**launch)


def test_a_grid_too_large_for_the_index_type_is_refused(device):
    out = np.zeros(1, np.uint32)
    with pytest.raises(am.ArgumentError, match="ushort"):
        build(device, SOURCE).narrow(out, threads=65537)
    assert out[0] == 0


@pytest.mark.parametrize(("size", "total"), [(1025, "1025"), ((32, 32, 2), "2048")])
def test_an_oversized_group_gives_both_numbers(device, size, total):
    with pytest.raises(am.ArgumentError, match=f"(?s)(?=.*{total})(?=.*1024)"):
        build(device).nothing(threads=1, group_size=size)


def test_a_kernel_can_cap_its_groups(device):
    kernel = build(device, SOURCE).capped
    out = np.zeros(1000, np.uint32)
    assert kernel.max_threads_per_group == 64
    with pytest.raises(am.ArgumentError, match="(?s)(?=.*128)(?=.*64)"):
        kernel(out, threads=1000, group_size=128)
    kernel(out, threads=1000)
    assert out.tolist() == list(range(1000))


@pytest.mark.parametrize("name", ["with_barrier", "with_built_in", "with_memory"])
def test_a_kernel_that_sees_its_group_needs_a_group_size(device, name):
    kernel = build(device, SOURCE)[name]
    arguments = itertools.repeat(np.zeros(4, np.uint32), len(kernel.parameters))
    with pytest.raises(am.ArgumentError, match="group_size"):
        kernel(*arguments, threads=4)


@pytest.mark.parametrize("nbytes", [20, 32768])
def test_threadgroup_memory_sized_by_the_host(device, nbytes):
    x = np.arange(5, dtype=np.uint32)
    build(device).reverse(x, am.threadgroup(nbytes), threads=5, group_size=5)
    assert x.tolist() == [4, 3, 2, 1, 0]


def test_too_much_threadgroup_memory_gives_both_numbers(device):
    kernel = build(device, SOURCE).with_both
    assert kernel.static_threadgroup_memory == 16384
    with pytest.raises(am.ArgumentError, match="(?s)(?=.*36384)(?=.*32768)"):
        kernel(np.zeros(1, np.uint32), am.threadgroup(20000), threads=1, group_size=1)


@pytest.mark.parametrize("nbytes", [-1, 1.5, "16", 2**64])
def test_a_wrong_threadgroup_size_is_refused(nbytes):
    with pytest.raises(am.ArgumentError, match="nbytes"):
        am.threadgroup(nbytes)


def test_a_keyword_mistaken_for_the_grid_is_named(device):
    with pytest.raises(am.ArgumentError, match="needs threads=.*not grid="):
        build(device).increment(np.zeros(4, np.uint32), grid=4)
