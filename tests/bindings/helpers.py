"""Running programs in other languages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def missing(reason):
    """Skips the test, unless every tool is required, as in CI."""
    (pytest.fail if os.environ.get("ANYMETAL_REQUIRE_TOOLS") else pytest.skip)(reason)


def need(program, package):
    if not shutil.which(program):
        missing(f"{program} is not installed; install it, as with `apt install {package}`")


def attempt(*command, cwd=None, **environment):
    """Runs a program that finds the compiler through this Python. A variable of None is unset."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **environment}
    return subprocess.run(
        command,
        cwd=cwd,
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=900,
    )


def run(*command, **options):
    """The output of a program that must succeed and have no complaint."""
    result = attempt(*command, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout
