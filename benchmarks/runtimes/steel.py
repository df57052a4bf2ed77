"""Runs MLX's steel GEMM, unmodified, with MLX's default tile and its safe math."""

from collections.abc import Sequence

import numpy as np

import anymetal as am
from conformance import mlx_instances, units

from ..cases import Array
from ..problems.products import Product
from .dispatch import Dispatch, struct

TILE_ROWS, TILE_COLUMNS, TILE_DEPTH = 64, 64, 16
SIMD_GROUPS_DOWN, SIMD_GROUPS_ACROSS = 2, 2
TYPES = {np.float32: "float", np.float16: "half"}
CONSTANTS = {
    **dict.fromkeys(["align_M", "align_N", "align_K"], True),
    **dict.fromkeys(["has_batch", "use_out_source", "do_axpby"], False),
}


class Launcher(Dispatch):
    def __init__(self, product: Product, options: Sequence[str]) -> None:
        instance = (
            f"gemm<{TYPES[product.dtype]}, {TILE_ROWS}, {TILE_COLUMNS}, {TILE_DEPTH}, "
            f"{SIMD_GROUPS_DOWN}, {SIMD_GROUPS_ACROSS}, false, false>"
        )
        library = units.mlx_unit("gemm_fused", instance).compile(am.device(*options))
        kernel = library.kernel(mlx_instances.kernel_name(instance), CONSTANTS)
        down, across = product.rows // TILE_ROWS, product.columns // TILE_COLUMNS
        layout = struct(
            next(each for each in kernel.parameters if each.name == "params"),
            M=product.rows,
            N=product.columns,
            K=product.depth,
            lda=product.depth,
            ldb=product.columns,
            ldd=product.columns,
            tiles_m=down,
            tiles_n=across,
            gemm_k_iterations_aligned=product.depth // TILE_DEPTH,
        )
        super().__init__(
            kernel,
            [product.left(), product.right(), np.zeros(product.shape, product.dtype), layout],
            groups=[across, down],
            group_size=[32, SIMD_GROUPS_ACROSS, SIMD_GROUPS_DOWN],
        )
        self._product = product

    def result(self) -> Array:
        return self._product.sample(np.asarray(self.arguments[2]))
