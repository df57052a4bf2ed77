"""The tests of candle-metal-kernels, which drives Metal through objc2."""

import shutil

import pytest

from tests.programs import attempt

from .. import download
from . import SDK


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
    assert "test result: ok. 61 passed; 0 failed" in result.stdout, result.stdout + result.stderr
