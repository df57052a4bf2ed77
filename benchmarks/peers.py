"""Installs the runtimes that anymetal is timed against, and says how to start them."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from .contestant import Entry

# Metal compiles with fast math unless told otherwise, so the peers do too.
OPENCL_FAST_MATH = ("-cl-fast-relaxed-math",)
OPENCL_MILDER_MATH = (
    "-cl-mad-enable",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-finite-math-only",
)
CUDA_FAST_MATH = ("--use_fast_math",)

POCL_PACKAGES = ("python=3.12", "pocl=7.1", "pyopencl")
INTEL_PACKAGES = ("intel-opencl-rt==2026.2.1", "intel-cmplr-lib-rt==2026.2.1")
CUPY_PACKAGE = "cupy-cuda12x[ctk]"


def peers_of(device_id: str, folder: Path) -> list[Entry]:
    """What runs the kernels' twins on a device, installed into `folder` if need be."""
    match device_id:
        case "cpu":
            return _opencl_peers(folder)
        case "cuda":
            return [Entry("CUDA C", "cuda", (CUDA_FAST_MATH,), environment=_cupy(folder))]
        case _:
            return []


def blas_of(device_id: str, folder: Path) -> list[Entry]:
    """What computes matrix products on a device, installed into `folder` if need be."""
    match device_id:
        case "cpu":
            threads = os.environ.get("ANYMETAL_CPU_THREADS") or str(os.cpu_count())
            return [Entry("OpenBLAS", "openblas", environment={"OPENBLAS_NUM_THREADS": threads})]
        case "cuda":
            return [Entry("cuBLAS", "cublas", environment=_cupy(folder))]
        case _:
            return []


def _opencl_peers(folder: Path) -> list[Entry]:
    pocl = folder / "pocl"
    python = pocl / "bin" / "python"
    if not (pocl / "bin" / "poclcc").exists():
        if shutil.which("micromamba") is None:
            raise SystemExit(
                "The CPU's peers are installed with micromamba, which is not on PATH. Install it, "
                'or time anymetal alone with: make bench ARGS="--no-peers"'
            )
        _install("PoCL", "micromamba", "create", "-qyp", pocl, "-c", "conda-forge", *POCL_PACKAGES)
    libraries = {"PoCL": pocl / "lib" / "libpocl.so.2"}

    if platform.machine() == "x86_64":
        intel = folder / "intel"
        libraries["Intel"] = intel / "lib" / "libintelocl.so"
        if not libraries["Intel"].exists():
            _pip_install("Intel's OpenCL runtime", "--prefix", intel, *INTEL_PACKAGES)

    entries = []
    for name, library in libraries.items():
        vendors = folder / "vendors" / name
        vendors.mkdir(parents=True, exist_ok=True)
        (vendors / "only.icd").write_text(f"{library}\n")
        environment = {
            "OCL_ICD_VENDORS": str(vendors),
            # PyOpenCL warns of any remark that a compiler makes.
            "PYTHONWARNINGS": "ignore",
        }
        settings = (OPENCL_FAST_MATH, OPENCL_MILDER_MATH)
        entries.append(Entry(name, "opencl", settings, python, environment))
    return entries


def _cupy(folder: Path) -> dict[str, str]:
    """The environment in which CuPy can be imported."""
    environment = {}
    if importlib.util.find_spec("cupy") is None:
        packages = folder / "cupy"
        if not packages.exists():
            _pip_install("CuPy", "--target", packages, CUPY_PACKAGE)
        environment["PYTHONPATH"] = str(packages)
    return environment


def _pip_install(what: str, *arguments: str | Path) -> None:
    _install(what, sys.executable, "-m", "pip", "install", "-q", "--ignore-installed", *arguments)


def _install(what: str, *command: str | Path) -> None:
    print(f"Installing {what}, once...", file=sys.stderr)
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise SystemExit(f"{what} could not be installed")
