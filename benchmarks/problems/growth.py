"""The kernel `reduce_tree` on two grids, both too large for any cache.

Its barriers make a runtime keep state for each thread, which must not add up over the grid.
"""

from dataclasses import dataclass

import numpy as np

from ..cases import CASES_BY_NAME
from ..cases.case import Array, Tolerance

KERNEL = CASES_BY_NAME["reduce_tree"]
(GROUP,) = KERNEL.threadgroup
PERIOD = 251


@dataclass(frozen=True)
class Sums:
    """The sum of `i % PERIOD` over each threadgroup."""

    name: str
    groups: int
    tolerance = Tolerance()

    def expected(self) -> Array:
        sums = (np.arange(PERIOD * GROUP) % PERIOD).reshape(PERIOD, GROUP).sum(axis=1)
        return np.resize(sums, self.groups)


SMALL = Sums("small_grid", 1 << 17)
LARGE = Sums("large_grid", 10 << 17)

ALL = (SMALL, LARGE)
