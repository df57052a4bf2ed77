"""The short run of kernels with wild indices, and checks that it can see a stray access."""

import pytest

from ..marks import long_after
from . import wild
from .generator import seed_batches

pytestmark = pytest.mark.only_on("cpu", "cuda")


@pytest.mark.parametrize(
    "seeds", long_after(1, seed_batches(0, 50, wild.BATCH)), ids=lambda seeds: seeds[0]
)
def test_they_stay_inside_their_arguments(device, seeds):
    cases = [wild.generate(seed) for seed in seeds]
    assert list(wild.judge(device, cases)) == [None] * len(cases)


@pytest.mark.parametrize(
    ("body", "finding"), [("b[-1] = 0;", "stray write"), ("b[0] = b[-1];", "stray read")]
)
def test_without_guards_a_stray_access_is_noticed(device, body, finding):
    [found] = wild.judge(device, [wild.with_body(2, body)], bounds="unchecked")
    assert found.startswith(finding)
