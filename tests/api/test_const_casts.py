"""A write through a pointer whose `const` was cast away lands, or is an error. It is never lost."""

import numpy as np
import pytest

import anymetal as am

from .helpers import build, encode, finish

SOURCE = """
kernel void cheat(const device uint* x, constant bool& really) {
    if (really) const_cast<device uint*>(x)[0] = 7;
}
"""
COMPLAINT = "`x`.*read-only"

# The interpreter and `check` take every such write for a fault.
pytestmark = pytest.mark.not_on("interpreter", "check")


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("length", [4, 1 << 20])
def test_a_writable_array_gets_it_and_a_read_only_one_does_not(device, length, step):
    cheat, x = build(device, SOURCE).cheat, np.ones(length, np.uint32)
    view = read_only(x[::step])
    cheat(view, False, threads=1)
    with pytest.raises(am.KernelError, match=COMPLAINT):
        cheat(view, True, threads=1)
    assert x[0] == 1
    cheat(x[::step], True, threads=1)
    assert x[0] == 7


def test_a_buffer_gets_it(device):
    x = device.zeros(1, np.uint32)
    build(device, SOURCE).cheat.submit(x, True, threads=1)
    assert x.numpy()[0] == 7


def test_a_value_cannot_take_it(device, commands):
    cheat = build(device, SOURCE).cheat
    cheat(1, False, threads=1)
    with pytest.raises(am.KernelError, match=COMPLAINT):
        cheat(1, True, threads=1)
    with pytest.raises(am.KernelError, match=COMPLAINT):
        finish(encode(commands, cheat, np.uint32(1), np.bool_(True)))


@pytest.mark.parametrize("x", [1, read_only(np.ones(1, np.uint32))], ids=["value", "array"])
def test_the_checker_reports_it_too(checker, x):
    with pytest.raises(am.KernelError, match="read-only memory.*`x"):
        build(checker, SOURCE).cheat(x, True, threads=1)
