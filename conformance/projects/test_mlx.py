"""The tests of projects for MLX, on MLX's build for the CPU.

The numbers of launches keep a fallback from passing for the kernels.
"""

import sys
from pathlib import Path

import pytest

from .. import download

pytestmark = [
    pytest.mark.only_on("cpu"),
    pytest.mark.skipif(sys.platform != "linux", reason="installs MLX's build for Linux"),
]


@pytest.fixture(scope="module")
def mlx():
    return download.installed("mlx[cpu]==0.32.5")


@pytest.fixture(scope="module")
def dependencies():
    requirements = """jinja2==3.1.6 miniaudio==1.73 scipy==1.17.1 sentencepiece==0.2.3
        transformers==5.27.1 zstandard==0.26.0"""
    return download.installed(*requirements.split())


def test_what_programs_ask_of_mlx(run_tests, mlx):
    counts = run_tests(Path(__file__).parent / "programs", "for_mlx.py", packages=[mlx])
    assert "skipped" not in counts


def test_mlx_recurrence(run_tests, mlx):
    counts = run_tests(download.sdist("mlx-recurrence", "0.3.0"), "tests", packages=[mlx])
    assert counts == {"passed": 45, "launches": 611}


@pytest.mark.long
def test_rwkv_metal(run_tests, mlx):
    """These are the tests of its WKV kernels. Some of its other files are scripts."""
    files = ["tests/test_wkv7_backward.py", "tests/test_wkv7_state.py"]
    counts = run_tests(download.sdist("rwkv-metal", "0.4.0"), *files, packages=[mlx])
    assert counts == {"passed": 14, "launches": 102}


@pytest.mark.long
def test_mlx_signal_processing(run_tests, mlx, dependencies):
    # These expect SciPy to fuse products with sums, as the kernel does. Its build for x86 does not.
    fused = """(test_sosfilt_matches_scipy_f32_exact or test_sosfilt_short_signal_sequential_kernel
        or test_sosfilt_scan_matrix and narrowband or routing_is_filter_invariant)"""
    counts = run_tests(
        download.sdist("mlx-signal-processing", "0.1.0"),
        "tests",
        "--ignore=tests/test_bench_validation.py",  # What it imports is not in the package.
        f"-k not {' '.join(fused.split())}",
        packages=[mlx, dependencies],
    )
    assert counts == {"passed": 647, "skipped": 10, "launches": 658}


@pytest.mark.long
def test_mlx_audio(run_tests, mlx, dependencies):
    """These are its files in which a test launches a kernel."""
    files = """codec/tests/test_encodec tests/test_lm_ssm stt/tests/test_phonon
        sts/tests/test_mossformer2_se tts/tests/test_fish_drama3"""
    counts = run_tests(
        download.sdist("mlx-audio", "0.6.2"),
        *(f"mlx_audio/{file}.py" for file in files.split()),
        # It launches nothing, and measures the peak of MLX's allocator against a Mac's.
        "-k not test_decode_memory_does_not_grow_with_the_chunk",
        packages=[mlx, dependencies],
    )
    assert counts == {"passed": 73, "skipped": 3, "launches": 3451}
