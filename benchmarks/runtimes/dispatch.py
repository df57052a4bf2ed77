"""Launches one of anymetal's kernels."""

from collections.abc import Sequence

import numpy as np

import anymetal as am

from ..cases.case import Argument
from . import Base

FIRST_COMMANDS = 10


class Dispatch(Base):
    """A kernel with its arguments, of which the arrays are copied to its device.

    Its optional parameters are switched off.
    """

    def __init__(
        self,
        kernel: am.Kernel,
        arguments: Sequence[Argument | am.Buffer | am.threadgroup],
        groups: Sequence[int],
        group_size: Sequence[int],
    ) -> None:
        self._kernel, self._groups, self._group_size = kernel, groups, group_size
        self._queue = kernel.device.command_queue()
        self.arguments = tuple(
            kernel.device.array(argument) if isinstance(argument, np.ndarray) else argument
            for argument in arguments
        )

    def enqueue(self) -> None:
        self._last = self._kernel.submit(
            *self.arguments, groups=self._groups, group_size=self._group_size
        )

    def wait(self) -> None:
        self._last.wait()

    def one_by_one(self, count: int) -> None:
        for _ in range(count):
            self._kernel(*self.arguments, groups=self._groups, group_size=self._group_size)

    def batched(self, count: int) -> None:
        """Starts with a short command buffer, which runs while the rest is encoded."""
        size = FIRST_COMMANDS
        while count > size:
            self._commit(size)
            count, size = count - size, 4 * size
        self._commit(count).wait()

    def _commit(self, count: int) -> am.CommandBuffer:
        parameters = [each for each in self._kernel.parameters if not each.optional]
        commands = self._queue.command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(self._kernel)
            for parameter, argument in zip(parameters, self.arguments, strict=True):
                if isinstance(argument, am.Buffer):
                    encoder.set_buffer(parameter.index, argument)
                elif isinstance(argument, am.threadgroup):
                    encoder.set_threadgroup_memory(parameter.index, argument.nbytes)
                else:
                    encoder.set_bytes(parameter.index, argument)
            for _ in range(count):
                encoder.dispatch_groups(self._groups, self._group_size)
        commands.commit()
        return commands


def struct(parameter: am.Parameter, **fields: int) -> Argument:
    """A value for a struct parameter. The fields that are not given are zero."""
    value = np.zeros(1, parameter.dtype)
    for name, number in fields.items():
        value[name] = number
    record: np.void = value[0]
    return record
