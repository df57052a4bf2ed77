"""Other projects' kernels, beside the same product in float32 by OpenBLAS or cuBLAS."""

from collections.abc import Iterator

import numpy as np

from ..arena import Arena
from ..problems.products import LLAMA_Q4_0, STEEL_FLOAT, STEEL_HALF, Product
from ..results import Remark, Row


def run(arena: Arena) -> Iterator[Row | Remark]:
    yield from arena.race([arena.ours("llama"), *arena.blas()], [LLAMA_Q4_0], "batched", 100)
    gemm = STEEL_HALF if arena.is_gpu else STEEL_FLOAT
    for row in arena.race([arena.ours("steel"), *arena.blas()], [gemm], "batched", 5):
        yield row
        if row.ours:
            yield Remark(
                f"{gemm.name}: the largest error is {row.ours.error:.2e} of the largest value; "
                f"rounding the float64 result gives {_rounding_error(gemm):.2e}"
            )


def _rounding_error(product: Product) -> float:
    exact = product.expected()
    return float(np.abs(exact.astype(product.dtype) - exact).max() / np.abs(exact).max())
