"""The first few batches of each comparison."""

import pytest

from . import expressions, layouts


@pytest.mark.parametrize("seed", range(4))
def test_structs_are_laid_out_as_clang_lays_them_out_for_a_mac(device, seed):
    assert layouts.findings(device, seed) == []


@pytest.mark.not_on("metal")  # The specification leaves some of these results open.
@pytest.mark.parametrize("seed", range(3))
def test_vector_expressions_give_what_clangs_vectors_give(device, seed):
    assert expressions.findings(device, seed) == []
