"""The benchmark's kernels give right results, and its harness reports them rightly."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks import report
from benchmarks.cases import CASES
from benchmarks.report import Row, Timing

from .helpers import python


@pytest.mark.heavy
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_result_is_right(device, case):
    arguments = case.arguments()
    kernel = device.compile(case.source("metal"))[case.name]
    kernel(*arguments, threads=case.grid, group_size=case.threadgroup)
    assert case.tolerance.accepts(arguments[case.output], case.expected())


@pytest.mark.not_on("interpreter")
def test_the_harness_runs(device):
    arguments = ["--no-peers", "--turns=1", f"--device={device.id}", "matmul_naive"]
    result = python("-m", "benchmarks", *arguments, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    name, milliseconds = result.stdout.splitlines()[-1].split()
    assert name == "matmul_naive" and np.isfinite(float(milliseconds))


def test_the_peer_time_is_that_of_the_fastest_right_peer():
    assert Row(Timing(2), [Timing(8), None, Timing(6)]).speed == 3
    assert Row(None, [Timing(8)]).speed is None


def test_the_mean_is_given_for_each_set_and_without_nbody():
    times = {"softmax": 1, "matvec": 4, "nbody": 16, "transpose": 0.25}
    rows = {name: Row(Timing(1), [Timing(seconds)]) for name, seconds in times.items()}
    assert report.summary(rows) == [
        "geometric mean of 3 classic: 4.00x",
        "without nbody: 2.00x",
        "geometric mean of 1 irregular: 0.25x",
        "geometric mean of all 4: 2.00x",
    ]
