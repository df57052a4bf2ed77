"""Runs a case's MSL through anymetal, with default settings: fast math and bounds guards on."""

import time
from collections.abc import Sequence

import numpy as np

import anymetal as am

from ..cases import Array, Case


class Launcher:
    def __init__(self, case: Case, options: Sequence[str]) -> None:
        (device_id,) = options
        device = am.device(device_id)
        self._case = case
        self._queue = device.command_queue()
        self._kernel = device.compile(case.source("metal"))[case.name]
        self._arguments = [
            device.array(argument) if isinstance(argument, np.ndarray) else argument
            for argument in case.arguments()
        ]

    def launch(self, count: int) -> float:
        case = self._case
        start = time.perf_counter()
        commands = self._queue.command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(self._kernel)
            for index, argument in enumerate(self._arguments):
                if isinstance(argument, am.Buffer):
                    encoder.set_buffer(index, argument)
                else:
                    encoder.set_bytes(index, argument)
            groups = case.groups
            for _ in range(count):
                encoder.dispatch_groups(groups, case.threadgroup)
        commands.commit()
        commands.wait()
        return time.perf_counter() - start

    def result(self) -> Array:
        return np.array(self._arguments[self._case.output])
