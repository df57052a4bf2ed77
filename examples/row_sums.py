"""Sums the rows of a matrix, one SIMD-group per row, and checks the answer."""

import numpy as np

import anymetal as am

library = am.compile("""
#include <metal_stdlib>
using namespace metal;

kernel void row_sums(device const float* matrix,
                     device float* sums,
                     constant uint& columns,
                     uint row [[threadgroup_position_in_grid]],
                     uint lane [[thread_index_in_simdgroup]],
                     uint lanes [[threads_per_simdgroup]])
{
    float sum = 0.0f;
    for (uint column = lane; column < columns; column += lanes) {
        sum += matrix[row * columns + column];
    }
    sum = simd_sum(sum);
    if (lane == 0) sums[row] = sum;
}
""")

rows, columns = 500, 1000
matrix = np.random.default_rng(0).random((rows, columns), dtype=np.float32)
sums = np.empty(rows, np.float32)

kernel = library.row_sums
kernel(matrix, sums, columns, groups=rows, group_size=kernel.execution_width)

np.testing.assert_allclose(sums, matrix.sum(axis=1), rtol=1e-5)
print(f"{rows} rows summed on {library.device.name}")
