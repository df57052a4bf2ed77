"""Computes a product with anymetal's built-in operation."""

from collections.abc import Sequence

import numpy as np

import anymetal as am

from ..cases import Array
from ..problems.products import Product
from . import Base


class Launcher(Base):
    def __init__(self, product: Product, options: Sequence[str]) -> None:
        device = am.device(*options)
        self._product = product
        self._left, self._right = device.array(product.left()), device.array(product.right())
        self._out = device.zeros(product.shape, product.dtype)

    def enqueue(self) -> None:
        am.ops.matmul(self._left, self._right, out=self._out)

    def wait(self) -> None:
        """An operation has finished when it returns."""

    def result(self) -> Array:
        return self._product.sample(np.asarray(self._out))
