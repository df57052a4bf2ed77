"""Runs programs under `anymetal run` on each device."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import anymetal as am

pytest_plugins = ["tests.conftest"]


@pytest.fixture
def run(device, tmp_path):
    """Runs a program in `tmp_path`, checks its exit status, and returns its output."""

    def run(*words, status=0, stdin="", packages=()):
        path = os.pathsep.join(map(str, [Path(am.__file__).parents[1], *packages]))
        result = subprocess.run(
            [sys.executable, "-m", "anymetal", "run", "--device", device.id, *words],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, "PYTHONUTF8": "1"},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=1200,
        )
        assert (result.returncode, result.stderr) == (status, ""), result.stdout + result.stderr
        return result.stdout

    return run
