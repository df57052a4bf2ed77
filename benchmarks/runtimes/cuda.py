"""Runs a case's CUDA C twin through CuPy."""

from collections.abc import Sequence

import cupy
import numpy as np

from ..cases import Array, Case
from . import Base


class Launcher(Base):
    def __init__(self, case: Case, options: Sequence[str]) -> None:
        self._case, self._groups, self._threadgroup = case, case.groups, case.threadgroup
        self._kernel = cupy.RawKernel(case.source("cu"), case.name, options=tuple(options))
        self._arguments = tuple(
            cupy.asarray(argument) if isinstance(argument, np.ndarray) else argument
            for argument in case.arguments()
        )
        self._stream = cupy.cuda.get_current_stream()
        self._stream.synchronize()

    def enqueue(self) -> None:
        self._kernel(self._groups, self._threadgroup, self._arguments)

    def wait(self) -> None:
        self._stream.synchronize()

    def result(self) -> Array:
        result: Array = cupy.asnumpy(self._arguments[self._case.output])
        return result
