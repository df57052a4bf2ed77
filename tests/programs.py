"""Runs other programs for the tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHELL = ("bash", "-e", "-c")
"""Goes before a script, which then stops at the first command that fails."""


def missing(reason):
    """Skips the test, unless every tool is required, as in CI."""
    (pytest.fail if os.environ.get("ANYMETAL_REQUIRE_TOOLS") else pytest.skip)(reason)


def need(program, package):
    if not shutil.which(program, path=path_from(Path(sys.executable).parent)):
        missing(f"{program} is not installed; install it, as with `apt install {package}`")


def path_from(folder):
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def attempt(*command, cwd=None, stdin="", **environment):
    """Runs a program that finds this Python, and so its compiler. A variable of None is unset."""
    # Without MAKEFLAGS, a `make` is not taken for a part of the one that runs the tests.
    defaults = {"PATH": path_from(Path(sys.executable).parent), "MAKEFLAGS": None}
    environment = {**os.environ, **defaults, **environment}
    return subprocess.run(
        command,
        cwd=cwd,
        env={name: str(value) for name, value in environment.items() if value is not None},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=1800,
    )


def run(*command, status=0, **options):
    """The output of a program that must end with this status and have no complaint."""
    result = attempt(*command, **options)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout + result.stderr
    return result.stdout
