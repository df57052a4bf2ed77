"""Runs a folder's tests in a pytest of their own, with `--anymetal-device`."""

import os
import re
import sys

import pytest

from tests import programs
from tests.api.helpers import PACKAGE_FOLDER

pytest_plugins = ["tests.conftest"]


@pytest.fixture
def run_tests(device, tmp_path):
    """They must pass. Gives the counts of the last line, such as "passed", and of "launches"."""

    def run(folder, *arguments, packages, **environment):
        # Pytest would find this project's settings above the folder.
        (tmp_path / "pytest.ini").write_text("[pytest]\n")
        result = programs.attempt(
            *[sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider"],
            *["-c", tmp_path / "pytest.ini", "--rootdir", folder, "--confcutdir", folder],
            *[f"--anymetal-device={device.id}", f"--basetemp={tmp_path / 'scratch'}", *arguments],
            cwd=folder,
            PYTHONPATH=os.pathsep.join(map(str, [PACKAGE_FOLDER, folder / "src", *packages])),
            PYTHONDONTWRITEBYTECODE="1",
            HF_HUB_OFFLINE="1",
            **environment,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        launches = re.search(r"^anymetal: ([\d,]+) kernel launch", result.stdout, re.MULTILINE)[1]
        counts = re.findall(r"(\d+) (passed|skipped|xfailed)", result.stdout.splitlines()[-1])
        return {"launches": int(launches.replace(",", ""))} | {kind: int(n) for n, kind in counts}

    return run
