"""The `metal_device` fixture and the options, as another project's tests meet them."""

import re

import pytest

import anymetal as am

from .helpers import python

TESTS = """
def test_it(metal_device):
    assert metal_device.zeros(1).numpy()[0] == 0
"""


@pytest.mark.usefixtures("checker")
@pytest.mark.parametrize("chosen", [None, "check"])
def test_a_test_runs_on_each_device(tmp_path, chosen):
    present = [device.id for device in am.devices()]
    (tmp_path / "test_mine.py").write_text(TESTS)
    options = ["--metal-devices", chosen] if chosen else []
    result = python("-m", "pytest", "-v", *options, cwd=tmp_path)
    assert re.findall(r"test_it\[(.*)\] PASSED", result.stdout) == ([chosen] if chosen else present)


SERVED_TESTS = """
import anymetal, pytest

@pytest.mark.parametrize("repeat", range(2))
def test_kernel(repeat):
    assert anymetal.device().id == "cpu"
    anymetal.compile("kernel void k() {}").k(threads=1)

def test_fallback():
    pass
"""


@pytest.mark.parametrize(
    ("options", "status", "summary"),
    [
        ([], 0, "2 kernel launches\n"),
        (["-n", "2"], 0, "2 kernel launches\n"),
        (["-k", "fallback"], 1, "0 kernel launches, so the run fails"),
        (["-k", "fallback", "-n", "1"], 1, "0 kernel launches, so the run fails"),
        (["--collect-only"], 0, "0 kernel launches\n"),
    ],
)
@pytest.mark.only_on("cpu")
@pytest.mark.usefixtures("device")
def test_a_run_that_launches_nothing_fails(tmp_path, options, status, summary):
    (tmp_path / "conftest.py").write_text("import Metal")
    (tmp_path / "test_mine.py").write_text(SERVED_TESTS)
    result = python("-m", "pytest", "--anymetal", *options, cwd=tmp_path, ANYMETAL_DEVICE="cpu")
    assert result.returncode == status and f"anymetal: {summary}" in result.stdout


def test_an_absent_device_is_a_mistake_in_the_command(tmp_path):
    result = python("-m", "pytest", "--anymetal-device=cuda:99", cwd=tmp_path)
    assert result.returncode == pytest.ExitCode.USAGE_ERROR and "cuda:99" in result.stderr
