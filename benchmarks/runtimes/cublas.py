"""Computes a product in float32 with cuBLAS, through CuPy, which leaves TF32 off."""

from collections.abc import Sequence

import cupy

from ..cases import Array
from ..problems.products import Product
from . import Base


class Launcher(Base):
    def __init__(self, product: Product, options: Sequence[str]) -> None:
        self._product = product
        self._left = cupy.asarray(product.left(), cupy.float32)
        self._right = cupy.asarray(product.right(), cupy.float32)
        self._out = cupy.zeros(product.shape, cupy.float32)
        self._stream = cupy.cuda.get_current_stream()

    def enqueue(self) -> None:
        # `cupy.matmul` would spend tens of microseconds in Python.
        self._left.dot(self._right, out=self._out)

    def wait(self) -> None:
        self._stream.synchronize()

    def result(self) -> Array:
        return self._product.sample(cupy.asnumpy(self._out))
