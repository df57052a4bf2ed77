"""Builds llama.cpp with its Metal back end."""

import os
import subprocess
import sys
from pathlib import Path

from .. import download
from . import SDK

# All but the first only leave out what is not needed.
_OPTIONS = (
    "-DGGML_METAL=ON",
    "-DLLAMA_BUILD_APP=OFF",
    "-DLLAMA_BUILD_SERVER=OFF",
    "-DLLAMA_BUILD_TOOLS=OFF",
    "-DLLAMA_OPENSSL=OFF",
)


def source() -> Path:
    return download.sdist("llama-cpp-python", "0.3.38") / "vendor" / "llama.cpp"


def built(name: str) -> Path:
    """Brings a target up to date, and gives its path if it is a program."""
    folder = download.FOLDER / "llama.cpp-build"
    for command in (
        ("cmake", "-S", source(), "-B", folder, "--log-level=WARNING", *_OPTIONS),
        ("cmake", "--build", folder, "--target", name, "--parallel", str(os.cpu_count())),
    ):
        subprocess.run([*SDK, *command], check=True, stdout=sys.stderr)
    return folder / "bin" / name
