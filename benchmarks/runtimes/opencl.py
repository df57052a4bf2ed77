"""Runs a case's OpenCL twin on the one platform that OCL_ICD_VENDORS names."""

import time
from collections.abc import Sequence

import numpy as np
import pyopencl as cl

from ..cases import Array, Case

PAGE = 4096


def page_aligned(array: Array) -> Array:
    """A copy of `array` that a CPU device can use in place, like a shared Metal buffer."""
    raw = np.empty(array.nbytes + PAGE, np.uint8)
    start = -raw.ctypes.data % PAGE
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Launcher:
    def __init__(self, case: Case, options: Sequence[str]) -> None:
        (platform,) = cl.get_platforms()
        device = platform.get_devices(cl.device_type.CPU)[0]
        context = cl.Context([device])
        program = cl.Program(context, case.source("cl")).build(options=list(options))
        self._case = case
        self._queue = cl.CommandQueue(context)
        self._kernel = cl.Kernel(program, case.name)

        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        arguments = case.arguments()
        self._buffers = {
            index: cl.Buffer(context, flags, hostbuf=page_aligned(argument))
            for index, argument in enumerate(arguments)
            if isinstance(argument, np.ndarray)
        }
        self._output = np.asarray(arguments[case.output])
        for index, argument in enumerate(arguments):
            self._kernel.set_arg(index, self._buffers.get(index, argument))

    def launch(self, count: int) -> float:
        case = self._case
        start = time.perf_counter()
        for _ in range(count):
            cl.enqueue_nd_range_kernel(self._queue, self._kernel, case.grid, case.threadgroup)
        self._queue.finish()
        return time.perf_counter() - start

    def result(self) -> Array:
        result = np.empty_like(self._output)
        cl.enqueue_copy(self._queue, result, self._buffers[self._case.output])
        return result
