"""8 x 8 matrices held by a SIMD-group."""

import numpy as np
import pytest

from .support import PREAMBLE

TILE = np.arange(64, dtype=np.float32).reshape(8, 8)


def test_lanes_hold_apples_elements(device):
    library = device.compile(f"""{PREAMBLE}
        kernel void k(const device float* in, device float2* out,
                      uint lane [[thread_index_in_simdgroup]]) {{
            simdgroup_float8x8 tile;
            simdgroup_load(tile, in);
            out[lane] = float2(tile.thread_elements()[0], tile.thread_elements()[1]);
        }}""")
    out = np.zeros((32, 2), np.float32)
    library.k(TILE, out, threads=32, group_size=32)
    for lane in range(32):
        b0, b1, b2, b3, b4 = (lane >> bit & 1 for bit in range(5))
        row, column = 4 * b4 + 2 * b2 + b1, 4 * b3 + 2 * b0
        assert out[lane].tolist() == TILE[row, column : column + 2].tolist()


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("half", np.float16)])
def test_products_of_tiles_within_larger_matrices(device, name, dtype):
    library = device.compile(f"""{PREAMBLE}
        kernel void k(const device {name}* in, device float* out) {{
            simdgroup_{name}8x8 a, b;
            simdgroup_load(a, in, 20, ulong2(3, 1));
            simdgroup_load(b, in + 10, 20, 0, true);
            simdgroup_float8x8 sum = make_filled_simdgroup_matrix<float, 8>(0.5f);
            simdgroup_multiply_accumulate(sum, a, b, sum);
            simdgroup_store(sum, out, 16);
            simdgroup_multiply(sum, sum, simdgroup_float8x8(2));
            simdgroup_store(sum, out, 16, ulong2(8, 0), true);
        }}""")
    matrix = np.random.default_rng(2).integers(-30, 30, (10, 20)).astype(dtype)
    out = np.zeros((8, 16), np.float32)
    library.k(matrix, out, threads=32, group_size=32)
    expected = matrix[1:9, 3:11].astype(float) @ matrix[:8, 10:18].T.astype(float) + 0.5
    np.testing.assert_array_equal(out, np.hstack([expected, 2 * expected.T]))
