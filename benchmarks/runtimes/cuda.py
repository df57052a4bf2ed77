"""Runs a case's CUDA C twin through CuPy."""

import time
from collections.abc import Sequence

import cupy
import numpy as np

from ..cases import Array, Case


class Launcher:
    def __init__(self, case: Case, options: Sequence[str]) -> None:
        self._case = case
        self._kernel = cupy.RawKernel(case.source("cu"), case.name, options=tuple(options))
        self._arguments = tuple(
            cupy.asarray(argument) if isinstance(argument, np.ndarray) else argument
            for argument in case.arguments()
        )
        self._stream = cupy.cuda.get_current_stream()
        self._stream.synchronize()

    def launch(self, count: int) -> float:
        groups, threadgroup = self._case.groups, self._case.threadgroup
        start = time.perf_counter()
        for _ in range(count):
            self._kernel(groups, threadgroup, self._arguments)
        self._stream.synchronize()
        return time.perf_counter() - start

    def result(self) -> Array:
        result: Array = cupy.asnumpy(self._arguments[self._case.output])
        return result
