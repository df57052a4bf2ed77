"""Accesses out of bounds, and how their errors reach the caller."""

import asyncio

import numpy as np
import pytest

import anymetal as am

from .helpers import build, encode

pytestmark = pytest.mark.not_on("metal")  # Apple's GPUs check nothing.


@pytest.fixture(params=["array", "buffer"])
def memory(request, device):
    """Twelve zeros, of which tests give a kernel the middle four."""
    return (np.zeros if request.param == "array" else device.zeros)(12, np.uint32)


def test_the_error_names_the_kernel_parameter_offset_and_size(device, memory):
    with pytest.raises(am.KernelError) as error:
        build(device).poke(memory[4:8], 6, threads=1)
    for part in ("`poke`", "`target`", "24", "16"):
        assert part in str(error.value)


@pytest.mark.parametrize("index", [4, -1, 2**30, 2**40, -(2**40)])
def test_other_memory_is_untouched_and_the_device_usable(device, memory, index):
    with pytest.raises(am.KernelError):
        build(device).poke(memory[4:8], index, threads=1)
    build(device).poke(memory[4:8], 3, threads=1)
    assert np.asarray(memory).tolist() == [0] * 7 + [7] + [0] * 4


def test_writes_in_bounds_still_land(device, memory):
    with pytest.raises(am.KernelError):
        build(device).increment(memory[4:8], threads=8)
    assert np.asarray(memory).tolist() == [0] * 4 + [1] * 4 + [0] * 4


def test_ignore_stays_quiet(device, memory):
    build(device, bounds="ignore").increment(memory[4:8], threads=8)
    assert np.asarray(memory).tolist() == [0] * 4 + [1] * 4 + [0] * 4


def test_unchecked_runs_a_right_kernel(device, memory):
    build(device, bounds="unchecked").increment(memory, threads=12)
    assert np.asarray(memory).tolist() == [1] * 12


def test_a_read_gives_zero(device):
    ones, out = np.ones(8, np.float32), np.zeros(4, np.float32)
    build(device).add(ones[:3], [10, 20], out, threads=4)
    assert out.tolist() == [11, 21, 1, 0]


def test_a_write_to_an_empty_buffer_is_reported(device):
    with pytest.raises(am.KernelError):
        build(device).increment(device.zeros(0, np.uint32), threads=1)


def test_wait_raises_and_the_next_read_does_not(device):
    buffer = device.zeros(1, np.uint32)
    submission = build(device).increment.submit(buffer, threads=2)
    for _ in range(2):
        with pytest.raises(am.KernelError, match="`increment`"):
            submission.wait()
    assert (submission.done, submission.status) == (True, "error")
    assert buffer.numpy()[0] == 1


def test_await_raises(device):
    async def main():
        await build(device).increment.submit(device.zeros(1, np.uint32), threads=2)

    with pytest.raises(am.KernelError):
        asyncio.run(main())


@pytest.mark.parametrize("read", [am.Buffer.numpy, np.asarray, np.array, memoryview])
def test_an_error_nobody_waited_for_is_raised_by_the_next_read(device, read):
    source, out = device.array([1.0, 2.0]), device.zeros(1)
    build(device).add.submit(source, source, out, threads=2)
    assert read(source).tolist() == [1, 2]
    with pytest.raises(am.KernelError, match="`out`"):
        read(out)
    assert read(out).tolist() == [2]


def test_a_command_buffer_fails_and_its_queue_goes_on(device, queue):
    buffer = device.zeros(1, np.uint32)
    bad, good = (
        encode(queue.command_buffer(), build(device).increment, buffer, threads=threads)
        for threads in (2, 1)
    )
    seen = []
    bad.on_completed(lambda commands: seen.append(commands.status))
    bad.commit()
    good.commit()
    with pytest.raises(am.KernelError):
        bad.wait()
    good.wait()
    assert (seen, good.status, buffer.numpy()[0]) == (["error"], "completed", 2)


def test_a_trap_is_an_error_and_the_next_launch_works(device):
    source = "kernel void check(constant int& x) { if (x) __builtin_trap(); }"
    with pytest.raises(am.Error, match="trap"):
        build(device, source).check(1, threads=1)
    x = np.zeros(1, np.uint32)
    build(device).increment(x, threads=1)
    assert x[0] == 1
