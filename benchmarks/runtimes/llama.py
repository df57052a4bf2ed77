"""Runs llama.cpp's Q4_0 matrix-vector kernel, unmodified and launched as llama.cpp does."""

from collections.abc import Sequence

import numpy as np

import anymetal as am
from conformance import units

from ..cases.case import Array, zeros
from ..problems.products import QuantisedProduct
from .dispatch import Dispatch, struct

SIMD_GROUPS = 2
ROWS_PER_SIMD_GROUP = 4
CONSTANTS = {
    "FC_mul_mv_nsg": SIMD_GROUPS,
    "FC_mul_mv_ne12": 1,
    "FC_mul_mv_r2": 1,
    "FC_mul_mv_r3": 1,
}


class Launcher(Dispatch):
    def __init__(self, product: QuantisedProduct, options: Sequence[str]) -> None:
        library = units.llama()["mul_mv"].compile(am.device(*options))
        kernel = library.kernel("kernel_mul_mv_q4_0_f32", CONSTANTS)
        rows, blocks = product.rows, product.blocks()
        layout = struct(
            kernel.parameters[0],
            ne00=product.depth,
            ne01=rows,
            nb01=blocks.strides[0],
            ne0=rows,
            ne1=1,
        )
        super().__init__(
            kernel,
            [layout, blocks.view(np.uint8), product.right(), zeros(rows), am.threadgroup(16)],
            groups=[rows // (SIMD_GROUPS * ROWS_PER_SIMD_GROUP)],
            group_size=[32, SIMD_GROUPS],
        )
        self._product = product

    def result(self) -> Array:
        return self._product.sample(np.asarray(self.arguments[3]))
