"""What only an NVIDIA GPU could get wrong: its limits, its own memory and its independent lanes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am
from anymetal import _native

from .helpers import build, finish

pytestmark = pytest.mark.only_on("cuda")


@pytest.mark.parametrize("grid", [(2, 140_000, 1), (1, 3, 70_000)], ids=["y", "z"])
def test_a_grid_with_more_groups_than_one_cuda_launch(device, grid):
    source = """kernel void mark(device uint* out, uint3 at [[thread_position_in_grid]],
                                 uint3 size [[threadgroups_per_grid]]) {
        uint index = (at.z * size.y + at.y) * size.x + at.x;
        out[index] += index;
    }"""
    out = device.zeros(np.prod(grid), np.uint32)
    build(device, source).mark(out, groups=grid, group_size=1)
    assert_array_equal(out.numpy(), np.arange(np.prod(grid)))


def test_more_inline_bytes_than_a_kernel_has_room_for(device, commands):
    source = """struct Table { uint at[750]; };
    kernel void add(device uint* out, constant Table& a, constant Table& b, constant uint* c,
                    uint i [[thread_position_in_grid]]) {
        out[i] = a.at[i] + b.at[749 - i] + c[i];
    }"""
    tables = np.random.default_rng(0).integers(0, 1000, (3, 750), np.uint32)
    out = device.zeros(750, np.uint32)
    with commands.compute() as encoder:
        encoder.set_kernel(build(device, source).add)
        encoder.set_buffer(0, out)
        for index, table in enumerate(tables, start=1):
            encoder.set_bytes(index, table)
        encoder.dispatch_threads(750)
    finish(commands)
    assert_array_equal(out.numpy(), tables[0] + tables[1, ::-1] + tables[2])


def test_each_of_many_unfinished_launches_reports_its_own_dropped_write(device):
    poke = build(device).poke
    targets = [device.zeros(1, np.uint32) for _ in range(300)]
    launches = [poke.submit(x, k * (k % 2), threads=1) for k, x in enumerate(targets)]
    for k, launch in enumerate(launches):
        if k % 2:
            with pytest.raises(am.KernelError, match=f"offset {4 * k},"):
                launch.wait()
        else:
            assert launch.wait()


def test_launches_that_nobody_holds_end_in_order_and_report_their_faults(device):
    library, counts = build(device), device.zeros(8, np.uint32)
    target = device.zeros(1, np.uint32)
    for k in range(500):
        library.increment.submit(counts, threads=8)
        if k == 333:
            library.poke.submit(target, 9, threads=1)
        if k % 97 == 0:
            assert counts.numpy().tolist() == [k + 1] * 8
    assert counts.numpy().tolist() == [500] * 8
    with pytest.raises(am.KernelError, match="offset 36,"):
        target.numpy()


def test_a_buffer_that_is_only_read_through_an_array_of_pointers_does_not_come_back(device):
    source = """kernel void pick(device uint* a, device uint* b, device uint* out,
                                 uint i [[thread_position_in_grid]]) {
        device uint* rows[] = {a, b, a + 1};
        out[i] = rows[i % 3][i];
    }"""
    a, b, out = np.arange(101, dtype="u4"), np.full(100, 7, "u4"), np.zeros(100, "u4")
    before = _native._transfers(device)
    build(device, source).pick(a, b, out, threads=100)
    assert np.subtract(_native._transfers(device), before)[1] == out.nbytes
    assert_array_equal(out, np.choose(a[:100] % 3, [a[:100], b, a[1:]]))


def test_barriers_that_only_some_lanes_reach_do_not_hang(device):
    source = """kernel void count(device uint* out, uint i [[thread_position_in_threadgroup]]) {
        uint total = 0;
        for (uint k = 0; k < i % 5; ++k) {
            threadgroup_barrier(mem_flags::mem_threadgroup);
            total += simd_sum(1u);
        }
        out[i] = total + simd_sum(100u);
    }"""
    out = np.zeros(96, np.uint32)
    build(device, source).count(out, threads=96, group_size=96)
    trips = (np.arange(96) % 5).reshape(3, 32)
    totals = np.minimum(trips[:, :, None], trips[:, None, :]).sum(axis=2)
    assert_array_equal(out, totals.ravel() + 3200)


def test_host_arrays_come_back_only_if_written(device):
    a, b, out = np.ones(100, np.float32), np.ones(100, np.float32), np.zeros(100, np.float32)
    before = _native._transfers(device)
    build(device).add(a, b, out, threads=100)
    assert_array_equal(np.subtract(_native._transfers(device), before), [1200, 400])
    assert_array_equal(out, 2)


@pytest.mark.parametrize("count", [100, 1 << 20], ids=["small", "large enough to pin"])
def test_a_live_view_follows_every_launch(device, count):
    x = device.zeros(count, np.uint32)
    view = x.numpy()
    for step in range(1, 9):
        view += 10
        launches = [build(device).increment.submit(x, threads=count) for _ in range(3)]
        launches[-1].wait()
        assert_array_equal(view, 13 * step)
