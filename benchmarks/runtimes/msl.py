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
        groups, threadgroup = self._case.groups, self._case.threadgroup
        start = time.perf_counter()
        if count == 1:
            self._kernel(*self._arguments, groups=groups, group_size=threadgroup)
        else:
            self._run_batch(count, groups, threadgroup)
        return time.perf_counter() - start

    def result(self) -> Array:
        return np.array(self._arguments[self._case.output])

    def _run_batch(self, count: int, groups: Sequence[int], threadgroup: Sequence[int]) -> None:
        commands = self._queue.command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(self._kernel)
            for index, argument in enumerate(self._arguments):
                if isinstance(argument, am.Buffer):
                    encoder.set_buffer(index, argument)
                else:
                    encoder.set_bytes(index, argument)
            for _ in range(count):
                encoder.dispatch_groups(groups, threadgroup)
        commands.commit()
        commands.wait()
