"""The built-in matrix products, beside OpenBLAS or cuBLAS."""

from collections.abc import Iterator

from ..arena import Arena
from ..problems.products import LARGE_MATMUL, MATMUL, TALL_MATVEC, WIDE_MATVEC
from ..results import Row


def run(arena: Arena) -> Iterator[Row]:
    products = [MATMUL, *[LARGE_MATMUL] * arena.is_gpu, TALL_MATVEC, WIDE_MATVEC]
    # An operation waits for its result, so its peer does too.
    return arena.race([arena.ours("ops"), *arena.blas()], products, "one_by_one", 10)
