"""Loads that a device widens, at the very end of a buffer that no readable memory follows."""

import ctypes
import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ..scalars import spelling
from .support import build


def before_a_hole(count, dtype):
    """Random numbers that end where a page begins which may not be touched."""
    size = count * np.dtype(dtype).itemsize
    end = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), np.uint8)
    hole = ctypes.c_void_p(pages.ctypes.data + end)
    assert ctypes.CDLL(None).mprotect(hole, mmap.PAGESIZE, 0) == 0
    array = pages[end - size : end].view(dtype)
    array[:] = np.random.default_rng(count).integers(1, 200, count)
    return array


@pytest.mark.parametrize(
    ("dtype", "stride", "fields"),
    [("u1", 4, 3), ("u1", 4, 1), ("u1", 2, 1), ("u2", 2, 1), ("u2", 4, 3), ("u4", 3, 2)],
)
def test_the_last_record_may_lack_the_fields_that_are_not_read(device, dtype, stride, fields):
    source = f"""kernel void run(device const {spelling(np.dtype(dtype))}* x, device uint* y,
                                 uint i IN_GRID) {{
        auto record = x + {stride} * i;
        uint sum = 0;
        for (int field = 0; field < {fields}; field++) sum = sum * 256 + record[field];
        y[i] = sum;
    }}"""
    x, y = before_a_hole(127 * stride + fields, dtype), np.zeros(128, np.uint32)
    build(device, source)(x, y, threads=128, group_size=64)
    columns = [x[field::stride].astype(np.uint32) for field in range(fields)]
    assert_array_equal(y, sum(it << 8 * (fields - 1 - k) for k, it in enumerate(columns)))


@pytest.mark.not_on("metal", "check")
@pytest.mark.parametrize("missing", [0, 1, 2, 7, 40, 300])
def test_blocks_that_lanes_share_read_zeros_past_the_end(device, missing):
    source = """kernel void run(device const uchar* x, device uint* y, constant int& blocks,
                                uint t [[thread_index_in_threadgroup]]) {
        uint sum = 0;
        for (int block = t / 4; block < blocks; block += 8) {
            auto own = (device const ushort*)(x + 34l * block + 2) + t % 4 * 4;
            for (int k = 0; k < 4; k++) sum += own[k];
        }
        y[t] = sum;
    }"""
    x, y = before_a_hole(19 * 34 - missing, "u1"), np.zeros(32, np.uint32)
    build(device, source)(x, y, 19, threads=32, group_size=32)
    padded = np.zeros(24 * 34, np.uint8)
    # An element that is only partly inside reads as zero.
    padded[: x.size // 2 * 2] = x[: x.size // 2 * 2]
    assert_array_equal(
        y, padded.view("u2").reshape(3, 8, 17)[..., 1:].reshape(3, 32, 4).sum((0, 2))
    )


@pytest.mark.not_on("metal", "check")
@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize(("wide", "narrow"), [("u4", "u1"), ("u4", "u2"), ("u8", "u4")])
def test_a_narrow_read_is_right_after_a_wide_one_that_crosses_the_end(
    device, wide, narrow, is_written
):
    wide, narrow = np.dtype(wide), np.dtype(narrow)
    source = f"""kernel void run(device uchar* x, device ulong* y, uint i IN_GRID) {{
        auto start = x + 8 * ulong(i);
        ulong whole = *(device {spelling(wide)}*)start, part = *(device {spelling(narrow)}*)start;
        y[2 * i] = whole, y[2 * i + 1] = part;
        {"start[0] = 0;" * is_written}
    }}"""
    x, y = np.full(8 + narrow.itemsize, 255, np.uint8), np.zeros(4, np.uint64)
    build(device, source)(x, y, threads=2)
    assert y.tolist() == [np.iinfo(wide).max, np.iinfo(narrow).max, 0, np.iinfo(narrow).max]
