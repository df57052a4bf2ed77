"""Computes a product in float32 with NumPy, whose wheels use OpenBLAS."""

from collections.abc import Sequence

import numpy as np

from ..cases.case import Array, zeros
from ..problems.products import Product
from . import Base


class Launcher(Base):
    def __init__(self, product: Product, options: Sequence[str]) -> None:
        self._product = product
        self._left = np.asarray(product.left(), np.float32)
        self._right = np.asarray(product.right(), np.float32)
        self._out = zeros(*product.shape)

    def enqueue(self) -> None:
        np.matmul(self._left, self._right, out=self._out)

    def wait(self) -> None:
        """NumPy has finished when it returns."""

    def result(self) -> Array:
        return self._product.sample(self._out)
