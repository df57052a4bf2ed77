"""The hook that gives a kernel's PTX on a machine without a GPU."""

import pytest

import anymetal as am
from anymetal import _native

from .helpers import build

pytestmark = pytest.mark.only_on("cpu", "cuda")

SOURCE = """constant uint stride [[function_constant(0)]];
kernel void advance(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += stride; }"""


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_ptx_is_for_the_architecture_and_holds_the_constants(device, architecture):
    kernel = build(device, SOURCE).kernel("advance", {"stride": 123457})
    ptx = _native._code(kernel, architecture)
    assert f".target {architecture}" in ptx
    assert "123457" in ptx


def test_an_unknown_architecture_is_refused(device):
    kernel = build(device, SOURCE).kernel("advance", {"stride": 1})
    with pytest.raises(am.ArgumentError, match="sm_20"):
        _native._code(kernel, "sm_20")
