"""The tests of projects for PyTorch's "mps" device. PyTorch is a download of some gigabytes."""

import sys
from pathlib import Path

import pytest

from .. import download

pytestmark = [
    pytest.mark.long,
    pytest.mark.only_on("cpu"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs a PyTorch without Metal"),
]


@pytest.fixture(scope="module")
def torch():
    return download.installed("torch==2.16.0")


def test_what_programs_ask_of_pytorch(run_tests, torch):
    counts = run_tests(Path(__file__).parent / "programs", "for_torch.py", packages=[torch])
    assert "skipped" not in counts


def test_natten_mps(run_tests, torch):
    """These are its files on the Metal back end. The others take long, on PyTorch's operators."""
    files = ["backends", "fused_simd", "metal_backend", "varlen_na1d"]
    folder = download.sdist("natten-mps", "0.3.3")
    counts = run_tests(folder, *(f"tests/test_{file}.py" for file in files), packages=[torch])
    assert counts == {"passed": 149, "launches": 528}


def test_mps_spectro(run_tests, torch):
    counts = run_tests(
        download.sdist("mps-spectro", "0.3.0"),
        "tests",
        "--ignore=tests/test_golden_fixtures.py",  # Its data is not in the package.
        "--ignore=tests/test_mel_frontend.py",  # It needs torchaudio.
        packages=[torch],
    )
    assert counts == {"passed": 65, "skipped": 1, "launches": 2617}


def test_mps_pointops(run_tests, torch):
    counts = run_tests(
        download.sdist("mps-pointops", "1.0.0"),
        "tests",
        "--anymetal-as-mac",
        packages=[torch],
        # Some of its tests skip themselves unless these are set.
        PYTORCH_MPS_FAST_MATH="0",
        PYTORCH_ENABLE_MPS_FALLBACK="0",
    )
    assert counts == {"passed": 672, "skipped": 44, "xfailed": 1, "launches": 2234}
