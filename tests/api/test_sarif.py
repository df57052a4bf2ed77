"""The SARIF that `anymetal run` and pytest write."""

import json
import urllib.parse

import pytest

from .helpers import python

pytestmark = pytest.mark.usefixtures("checker")

PROGRAM = '''
import contextlib
import numpy as np, anymetal as am
from anymetal.compat.mlx import metal_kernel

RACE = """
kernel void race(device int* x, uint i [[thread_position_in_grid]]) {
    x[i] = 1 + i;
    x[64 + i] = x[63 - i];
}"""
OTHER = """
kernel void other(device int* x, uint i [[thread_position_in_grid]]) {
    x[i] == 1;
}"""

def test_race():
    kernel = am.compile(RACE).race
    am.compile(OTHER)
    kernel(np.zeros(128, "i4"), threads=64)

def test_caught():
    for length in 8, 9:
        with contextlib.suppress(am.KernelError):
            metal_kernel("past", [], ["y"], """
                y[threads_per_grid.x] = 1;
            """)(inputs=[], output_shapes=[(length,)], output_dtypes=["f"], grid=(length, 1, 1),
                 threadgroup=(32, 1, 1))
    with contextlib.suppress(am.CompileError):
        am.compile("kernel void k() { " + "tnesba"[::-1] + "; }")
    with contextlib.suppress(am.CompileError):
        am.load("é folder/typo.metal")

test_race_again = test_race

if __name__ == "__main__":
    test_caught()
    test_race()
'''
TYPO = "kernel void k(device float* x) {\n  x[0] = oops;\n}\n"
SCRIPT = "é folder/test_mine.py"
COMMANDS = {
    "run": ["anymetal", "run", "--sarif", "out.sarif", SCRIPT],
    "pytest": ["pytest", "--anymetal-sarif=out.sarif", "-n", "2", SCRIPT],
}


def place(location, folder):
    """The file, and its text from that place to the end of the line."""
    artifact, region = (
        location["physicalLocation"][part] for part in ("artifactLocation", "region")
    )
    path = urllib.parse.unquote(artifact["uri"])
    line = (folder / path).read_text("utf-8").split("\n")[region["startLine"] - 1]
    assert artifact["uri"].isascii() and " " not in artifact["uri"]
    return path, line[region.get("startColumn", 1) - 1 :].strip()


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_each_finding_of_a_failing_run_is_on_its_line_once(tmp_path, command):
    (tmp_path / "é folder").mkdir()
    (tmp_path / SCRIPT).write_text(PROGRAM, "utf-8")
    (tmp_path / "é folder" / "typo.metal").write_text(TYPO)
    assert python("-m", *command, cwd=tmp_path, ANYMETAL_DEVICE="check").returncode == 1

    [run] = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    results = run["results"]
    assert [(r["ruleId"], r["level"], *place(*r["locations"], tmp_path)) for r in results] == [
        ("races", "error", SCRIPT, "x[i] = 1 + i;"),
        ("compile-warning", "warning", SCRIPT, "== 1;"),
        ("writes", "error", SCRIPT, "y[threads_per_grid.x] = 1;"),
        (
            "compile-error",
            "error",
            SCRIPT,
            'am.compile("kernel void k() { " + "tnesba"[::-1] + "; }")',
        ),
        ("compile-error", "error", "é folder/typo.metal", "oops;"),
    ]
    assert place(*results[0]["relatedLocations"], tmp_path) == (SCRIPT, "x[64 + i] = x[63 - i];")
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {r["ruleId"] for r in results}


def test_a_clean_run_replaces_an_old_report(tmp_path):
    (tmp_path / "out.sarif").write_text("old")
    (tmp_path / "main.py").write_text("import os; os.chdir('/'); os._exit(3)")
    python("-m", "anymetal", "run", "--sarif", "out.sarif", "main.py", cwd=tmp_path)
    assert json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"] == []


def test_a_path_that_cannot_be_written_stops_the_run_first(tmp_path):
    (tmp_path / "main.py").write_text("print('ran')")
    result = python("-m", "anymetal", "run", "--sarif", "absent/out", "main.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "") and "absent/out" in result.stderr
