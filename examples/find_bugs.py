"""A session with the checker: it finds a kernel's two bugs, which are mended in turn."""

import numpy as np

import anymetal as am

FIRST_DRAFT = """
#include <metal_stdlib>
using namespace metal;

kernel void differences(device float* x, uint i [[thread_position_in_threadgroup]]) {
    threadgroup float tile[64];
    tile[i] = x[i];
    x[i] = tile[i + 1] - tile[i];
}
"""


def passes(title: str, source: str) -> bool:
    print(f"\n== {title}")
    x = np.arange(64, dtype=np.float32) ** 2
    expected = np.diff(x, append=x[-1])
    try:
        am.device("check").compile(source).differences(x, groups=1, group_size=64)
    except am.KernelError as report:
        print(report)
        return False
    np.testing.assert_array_equal(x, expected)
    print("No fault, and the right answer.")
    return True


assert not passes("The first draft", FIRST_DRAFT)

with_barrier = FIRST_DRAFT.replace(
    "tile[i] = x[i];", "tile[i] = x[i];\n    threadgroup_barrier(mem_flags::mem_threadgroup);"
)
assert not passes("With a barrier between the write and the neighbour's read", with_barrier)

in_bounds = with_barrier.replace("tile[i + 1]", "tile[min(i + 1, 63u)]")
assert passes("With the last thread kept inside the tile", in_bounds)
