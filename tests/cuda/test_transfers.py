"""Which bytes move between the host and the GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from anymetal import _native

from ..api.helpers import build

pytestmark = pytest.mark.only_on("cuda")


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
