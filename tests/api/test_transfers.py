"""When data moves between the host and a device with memory of its own."""

import contextlib

import numpy as np
import pytest

from anymetal import _native

from .helpers import build, encode, finish

LENGTH = 1 << 20


@contextlib.contextmanager
def moving(device, up, down):
    """Checks the bytes that a block uploads and downloads. Unified memory never moves."""
    before = _native._transfers(device)
    yield
    moved = np.subtract(_native._transfers(device), before).tolist()
    assert moved == ([0, 0] if device.unified_memory else [up, down])


@pytest.mark.parametrize("way", ["call", "submit", "commands"])
def test_a_chain_of_launches_moves_nothing(device, queue, way):
    kernel = build(device).increment
    buffer = device.array(np.arange(LENGTH, dtype=np.uint32))
    launch = {
        "call": lambda: kernel(buffer, threads=4),
        "submit": lambda: kernel.submit(buffer, threads=4).wait(),
        "commands": lambda: finish(encode(queue.command_buffer(), kernel, buffer, threads=4)),
    }[way]
    with moving(device, up=0, down=0):
        for _ in range(100):
            launch()
    assert buffer.numpy()[:5].tolist() == [100, 101, 102, 103, 4]


def test_a_dropped_view_costs_one_upload(device):
    kernel = build(device).increment
    buffer = device.zeros(LENGTH, np.uint32)
    buffer.numpy()[0] = 1000
    with moving(device, up=buffer.nbytes, down=0):
        for _ in range(100):
            kernel(buffer, threads=1)
    assert buffer.numpy()[0] == 1100


def test_a_viewed_buffer_that_is_only_read_is_not_downloaded(device):
    source, out = device.zeros(LENGTH), device.zeros(LENGTH)
    view = source.numpy()
    view[0] = 2
    with moving(device, up=source.nbytes, down=0):
        build(device).add(source, source, out, threads=1)
    assert out.numpy()[0] == 4
