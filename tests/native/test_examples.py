"""The native programs in `examples/native`. Each checks its own answer."""

import shutil
import sys

import pytest

from conformance import download

from ..manual import ROOT, shell_sample
from ..programs import SHELL, need, run
from .helpers import VALIDATED, sdk, under_valgrind

pytestmark = [pytest.mark.in_a_new_process, pytest.mark.not_on("metal")]

EXAMPLES = ROOT / "examples" / "native"


@pytest.fixture(
    scope="session",
    params=[
        "objc",
        *(
            pytest.param(it, marks=pytest.mark.long)
            for it in ("metal-cpp", "objc2-metal", "metal-rs")
        ),
    ],
)
def example(request, build):
    if request.param == "objc":
        return build("-fobjc-arc", EXAMPLES / "histogram.m")
    if request.param == "metal-cpp":
        headers = download.wheel("mlx-metal", "0.32.5", download.MACOS) / "mlx/include/metal_cpp"
        options = ["-std=c++17", "-isystem", headers]
        return build(*options, EXAMPLES / "prefix_sums.cpp", compiler="clang++")
    need("cargo", "cargo")
    target = ROOT / "target" / "native-examples"
    manifest = EXAMPLES / request.param / "Cargo.toml"
    options = ["--quiet", "--locked", "--manifest-path", manifest, "--target-dir", target]
    # A program finds libMetal.so where it was when linked, so another environment must link anew.
    sdk("cargo", "rustc", *options, "--", f"-Lnative={sys.prefix}")
    return target / "debug" / f"{request.param}-example"


def test_it_is_right_under_validation(example, device):
    output = run(example, ANYMETAL_DEVICE=device.id, **VALIDATED)
    assert output == f"right on {device.name}\n"


@pytest.mark.usefixtures("checker")
def test_the_manuals_commands(tmp_path):
    shutil.copy(EXAMPLES / "histogram.m", tmp_path)
    output = run(*SHELL, shell_sample("docs/native.md"), cwd=tmp_path)
    assert output.count("right on ") == 4 and (tmp_path / "trace.json").exists()


@pytest.mark.long
def test_it_is_clean_under_valgrind(example):
    assert under_valgrind(example, MTL_DEBUG_LAYER=None).startswith("right on ")
