"""Runs a large reduction whose input is made on the device, so that no copy takes up memory."""

from collections.abc import Sequence

import numpy as np

import anymetal as am

from ..cases import Array
from ..problems.growth import GROUP, KERNEL, PERIOD, Sums
from .dispatch import Dispatch

FILL = """
kernel void fill(device float* x, constant uint& period, uint i [[thread_position_in_grid]]) {
    x[i] = i % period;
}
"""


class Launcher(Dispatch):
    def __init__(self, sums: Sums, options: Sequence[str]) -> None:
        device = am.device(*options)
        values = device.empty(sums.groups * GROUP, np.float32)
        device.compile(FILL).fill(values, PERIOD, threads=len(values))
        kernel = device.compile(KERNEL.source("metal"))[KERNEL.name]
        self._out = device.zeros(sums.groups, np.float32)
        super().__init__(kernel, [values, self._out], [sums.groups], [GROUP])

    def result(self) -> Array:
        return np.asarray(self._out)
