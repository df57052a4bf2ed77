"""The tests of candle-metal-kernels, which drives Metal through objc2."""

import re
import shutil

import numpy as np
import pytest

from tests.programs import attempt

from .. import download
from . import SDK


def gelu_in_halves(x):
    """The usual approximation, with every step rounded correctly to a half."""
    inner = np.float16(np.sqrt(2 / np.pi)) * (x + np.float16(0.044715) * x**3)
    return x / 2 * (1 + np.tanh(inner.astype(np.float64)).astype(np.float16))


@pytest.mark.heavy
@pytest.mark.not_on("metal")
def test_its_own_tests_pass(device, tmp_path):
    # In the checkout, Cargo would take it for a stray member of our workspace.
    crate = shutil.copytree(download.crate("candle-metal-kernels", "0.11.1"), tmp_path / "crate")
    command = [
        "cargo",
        "test",
        "--locked",
        "--lib",
        "--target-dir",
        download.FOLDER / "candle-build",
    ]
    result = attempt(*SDK, "--device", device.id, *command, cwd=crate)
    assert "60 passed; 1 failed" in result.stdout, result.stdout + result.stderr

    # The other one expects a last bit that the kernel's own arithmetic does not give.
    assert "test tests::gelu_f16 ... FAILED" in result.stdout
    ours = re.search(r"left: \[(.*)\]", result.stdout)[1].split(",")
    expected = gelu_in_halves(np.float16([-10, -1, 0, 1, 2, 3, 10, 20]))
    assert [*map(float, ours)] == [round(float(value), 3) for value in expected]
