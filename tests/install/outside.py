"""Uses anymetal from outside the checkout.

The checks in this folder build everything afresh, so they are not part of the suite.
"""

import os
import subprocess
import sys


def run(*command, cwd, **environment):
    """Runs a command that knows nothing of this checkout's Python, and returns its output."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("ANYMETAL_CLANG", "CARGO_TARGET_DIR", "PYTHONPATH", "VIRTUAL_ENV")
    }
    return subprocess.check_output(command, cwd=cwd, env=inherited | environment, text=True)


def install(requirement, folder):
    """The `bin` folder of a new environment in which only `requirement` was installed."""
    run(sys.executable, "-m", "venv", "environment", cwd=folder)
    programs = folder / "environment" / "bin"
    run(programs / "pip", "install", requirement, cwd=folder)
    return programs


def assert_is_complete(programs, folder):
    """The demo runs with nothing cached, and the files that are not Python came along."""
    output = run(programs / "anymetal", "demo", cwd=folder, ANYMETAL_CACHE_DIR=folder / "cache")
    assert output.count(" ms   right\n") == 4
    assert (folder / "anymetal-demo.png").exists()

    (packages,) = programs.parent.glob("lib/*/site-packages")
    for name in ("py.typed", "_native.pyi", "compat/mlx_helpers.h", "../pytest_anymetal"):
        assert (packages / "anymetal" / name).exists()
