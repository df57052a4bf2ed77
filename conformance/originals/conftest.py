"""Runs programs under `anymetal run` on each device."""

import os
import re
import sys

import pytest

from tests import programs
from tests.api.helpers import PACKAGE_FOLDER

pytest_plugins = ["tests.conftest"]


@pytest.fixture
def run(device, tmp_path):
    """Runs a program in `tmp_path`, checks its exit status, and returns its output."""

    def run(*words, packages=(), status=0, **options):
        command = [sys.executable, "-m", "anymetal", "run", "--device", device.id, *words]
        path = os.pathsep.join(map(str, [PACKAGE_FOLDER, *packages]))
        result = programs.attempt(
            *command, cwd=tmp_path, PYTHONPATH=path, PYTHONUTF8="1", **options
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert re.fullmatch(r"anymetal: [\d,]+ kernel launch(es)?\n", result.stderr)
        return result.stdout

    return run
