"""What the tests of the drop-in modules share."""

import pytest

from tests.api import helpers

SOURCE = (
    helpers.PRELUDE
    + helpers.COMMON
    + """
kernel void positions(device uint* out, uint2 at [[thread_position_in_grid]],
                      uint2 grid [[threads_per_grid]]) {
    out[at.y * grid.x + at.x] = 100 * at.y + at.x;
}
kernel void sizes(device uint* out, uint3 at [[thread_position_in_grid]],
                  uint3 grid [[threads_per_grid]],
                  uint3 group [[dispatch_threads_per_threadgroup]]) {
    if (any(at != 0)) return;
    for (int i = 0; i < 3; ++i) out[i] = grid[i], out[3 + i] = group[i];
}
"""
)

MARKS = [pytest.mark.usefixtures("served"), pytest.mark.filterwarnings("error")]

strays = pytest.mark.not_on("metal", "check")
"""For a test of a stray write, which the first never notices and the second always raises."""
