"""Matrix products, for the built-in operations and for other projects' kernels."""

from dataclasses import dataclass

import numpy as np
from numpy import float16, float32, uint8

from ..cases.case import SEED, Array, Tolerance, uniform

SAMPLED_ROWS = 256
Q4_0_VALUES = 32
Q4_0_BLOCK = np.dtype([("scale", float16), ("nibbles", uint8, Q4_0_VALUES // 2)])


@dataclass(frozen=True)
class Product:
    """A `rows` by `depth` matrix times a `depth` by `columns` one, or a vector if that is 1."""

    name: str
    rows: int
    depth: int
    columns: int
    dtype: type[np.floating] = float32

    @property
    def shape(self) -> tuple[int, ...]:
        """The result's."""
        return (self.rows,) if self.columns == 1 else (self.rows, self.columns)

    @property
    def tolerance(self) -> Tolerance:
        """What summing in float32, and then rounding once to `dtype`, can explain."""
        return Tolerance(float(np.finfo(self.dtype).eps) / 2, absolute=2e-7 * self.depth)

    def left(self) -> Array:
        return self._random(0, self.rows, self.depth)

    def right(self) -> Array:
        return self._random(1, self.depth, *self.shape[1:])

    def sample(self, array: Array) -> Array:
        """The rows that are checked, evenly spread from the first to the last."""
        return array[np.linspace(0, self.rows - 1, SAMPLED_ROWS, dtype=int)]

    def expected(self) -> Array:
        return self.sample(self.left()).astype(np.float64) @ self.right()

    def _random(self, stream: int, *shape: int) -> Array:
        return uniform(np.random.default_rng([SEED, stream]), *shape).astype(self.dtype, copy=False)


class QuantisedProduct(Product):
    """One whose left matrix is in ggml's format Q4_0."""

    def blocks(self) -> Array:
        rng = np.random.default_rng(SEED)
        blocks = np.empty((self.rows, self.depth // Q4_0_VALUES), Q4_0_BLOCK)
        blocks["scale"] = uniform(rng, *blocks.shape) / 8
        blocks["nibbles"] = rng.integers(0, 256, blocks["nibbles"].shape, uint8)
        return blocks

    def left(self) -> Array:
        blocks = self.blocks()
        levels = np.concatenate([blocks["nibbles"] & 15, blocks["nibbles"] >> 4], axis=-1)
        values: Array = (levels.astype(float32) - 8) * blocks["scale"][..., None].astype(float32)
        return values.reshape(self.rows, self.depth)


MATMUL = Product("matmul_1024", 1024, 1024, 1024)
LARGE_MATMUL = Product("matmul_4096", 4096, 4096, 4096)
TALL_MATVEC = Product("matvec_tall", 100_000, 1000, 1)
WIDE_MATVEC = Product("matvec_wide", 1000, 100_000, 1)
# The shape of a feed-forward layer of an 8B Llama.
LLAMA_Q4_0 = QuantisedProduct("llama_q4_0", 14336, 4096, 1)
STEEL_FLOAT = Product("steel_float", 1024, 1024, 1024)
STEEL_HALF = Product("steel_half", 4096, 4096, 4096, float16)

BUILT_IN = (MATMUL, LARGE_MATMUL, TALL_MATVEC, WIDE_MATVEC)
REAL = (LLAMA_Q4_0, STEEL_FLOAT, STEEL_HALF)
ALL = (*BUILT_IN, *REAL)
