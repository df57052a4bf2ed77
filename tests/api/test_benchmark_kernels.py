"""The benchmark's kernels give right results."""

import pytest

from benchmarks.cases import CASES


@pytest.mark.long
@pytest.mark.heavy
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_result_is_right(device, case):
    arguments = case.arguments()
    kernel = device.compile(case.source("metal"))[case.name]
    kernel(*arguments, threads=case.grid, group_size=case.threadgroup)
    assert case.tolerance.accepts(arguments[case.output], case.expected())
