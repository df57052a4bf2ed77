"""Buffers that nothing wrote, and arguments that overlap."""

import pickle

import numpy as np
import pytest

import anymetal as am

SOURCE = """#include <metal_stdlib>
#define I uint i [[thread_position_in_grid]]
kernel void fill(device float* y, I) { y[i] = i; }
kernel void twice(device const float* x, device float* y, I) { y[i] = 2 * x[i]; }
kernel void add(device float* y, I) { y[i] += 1; }
kernel void count(device metal::atomic_uint* y) {
    atomic_fetch_add_explicit(y, 1, metal::memory_order_relaxed);
}
kernel void again(device const float* x, device float* y, I) {
    y[i] = 1;
    y[i] += x[i];
}
kernel void walk(device const float* x, device float* y) {
    for (int k = 0; k < 4; k++) y[k] = x[k];
}
kernel void packs(device float3* y, I) { y[i].xyz = 1; }
kernel void moves(device const float3* x, device float3* y, I) { y[i] = x[i]; }
"""


@pytest.fixture
def library(checker):
    return checker.compile(SOURCE)


def test_an_update_of_an_empty_buffer(checker, library):
    with pytest.raises(am.KernelError, match=r"reads `y\[0\]` before anything is written"):
        library.add(checker.empty(4), threads=4)
    with pytest.raises(am.KernelError, match="updated atomically"):
        library.count(checker.empty(1, np.uint32), threads=1)
    library.add(checker.zeros(4), threads=4)


@pytest.mark.parametrize("storage", ["shared", "private"])
def test_what_earlier_launches_wrote_counts(checker, library, storage):
    x, y = checker.empty(11, storage=storage), checker.empty(11)
    library.fill(x[1:], threads=9)
    library.twice(x[1:], y, threads=9)
    with pytest.raises(am.KernelError, match=r"reads `x\[9\]` before"):
        library.twice(x[1:], y, threads=10)


def test_blits_write_and_pass_on_what_is_unwritten(checker, library):
    x, copy = checker.empty(8), checker.empty(8)
    commands = checker.command_queue().command_buffer()
    with commands.blit() as blit:
        blit.fill(x[:6], 0)
        blit.copy(x, copy)
    commands.commit()
    library.add(copy, threads=6)
    with pytest.raises(am.KernelError, match=r"`y\[6\]`"):
        library.add(copy, threads=8)


def test_the_host_s_writes_count(checker, library):
    assigned, viewed = checker.empty(4), checker.empty(4)
    assigned[:3] = 1
    viewed.numpy()[:] = 1
    library.add(viewed, threads=4)
    library.add(assigned, threads=3)
    with pytest.raises(am.KernelError, match=r"`y\[3\]`"):
        library.add(assigned, threads=4)


def test_padding_need_not_be_written(checker, library):
    x = checker.empty(8)
    library.packs(x, threads=2)
    library.moves(x, checker.empty(8), threads=2)


def test_a_buffer_that_is_partly_written_can_be_copied_and_pickled(checker, library):
    x = checker.empty(4, storage="private")
    library.fill(x, threads=2)
    assert pickle.loads(pickle.dumps(x)).shape == x.copy().shape == (4,)


def test_a_read_of_what_was_written_through_another_parameter(library):
    x = np.zeros(4, np.float32)
    says = r"(?s):11:.*thread 0 reads `x\[0\]`, which is also `y\[0\]` \[overlaps\].*:10:"
    with pytest.raises(am.KernelError, match=says):
        library.again(x, x, threads=4)
    library.again(x, x.copy(), threads=4)


@pytest.mark.parametrize("step", [1, -1])
def test_arguments_that_are_shifted(library, step):
    x = np.zeros(5, np.float32)
    with pytest.raises(am.KernelError, match="overlapping arguments"):
        library.walk(*[x[1:], x[:-1]][::step], threads=1)


def test_an_update_in_place_and_unused_overlap_pass(checker, library):
    x = checker.array(np.ones(8, np.float32))
    library.twice(x, x, threads=4)
    library.twice(x, x[4:], threads=4)
    assert x.numpy().tolist() == [2] * 4 + [4] * 4


def test_the_error_has_its_faults_as_data(library):
    with pytest.raises(am.KernelError) as caught:
        library.again(*[np.zeros(1, np.float32)] * 2, threads=1)
    [fault] = pickle.loads(pickle.dumps(caught.value)).faults
    assert (fault.check, fault.line, fault.column) == ("overlaps", 11, 13)
    assert fault.message.endswith("`y[0]`")
    assert [(note.severity, note.line) for note in fault.notes] == [("note", 10)]


@pytest.mark.not_on("metal")
def test_a_dropped_write_is_a_fault_on_other_devices_too(device):
    with pytest.raises(am.KernelError) as caught:
        device.compile(SOURCE).fill(device.zeros(2), threads=3)
    assert [(it.check, it.message) for it in caught.value.faults] == [("writes", str(caught.value))]
