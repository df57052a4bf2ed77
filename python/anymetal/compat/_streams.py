"""Remembers the launches that nobody has waited for, so that their errors become exceptions."""

import collections
import contextlib
import functools
import threading
from collections.abc import Callable, Sequence

from .. import Buffer, CommandBuffer, Device, Kernel
from ._dispatch import Encoder
from ._runtime import Size, wait


class Stream:
    """One queue for all work on a device, so that it keeps its order.

    `wait` waits for a command buffer, and chooses which of its errors to raise.
    """

    def __init__(self, device: Device, wait: Callable[[CommandBuffer], object]) -> None:
        self._wait = wait
        self.queue = device.command_queue()
        self._unfinished: collections.deque[CommandBuffer] = collections.deque()
        self._lock = threading.RLock()

    def launch(
        self,
        kernel: Kernel,
        buffers: Sequence[Buffer | None],
        grid: Size,
        group_size: Size,
    ) -> CommandBuffer:
        """Starts a kernel on `grid` threads. A buffer's place in the list is its index."""
        commands = self.queue.command_buffer()
        with Encoder(commands) as encoder:
            encoder.native.set_kernel(kernel)
            for index, buffer in enumerate(buffers):
                encoder.set_buffer(index, buffer)
            encoder.dispatch_threads(grid, group_size)
        self.commit(commands)
        return commands

    def commit(self, commands: CommandBuffer) -> None:
        """The error of earlier work that nobody waited for is raised here."""
        with self._lock:
            while self._unfinished and self._unfinished[0].done:
                self._wait(self._unfinished.popleft())
            commands.commit()
            self._unfinished.append(commands)

    def wait(self, commands: CommandBuffer) -> None:
        """Waits for one launch, whose error is then not raised again."""
        with self._lock, contextlib.suppress(ValueError):
            self._unfinished.remove(commands)
        self._wait(commands)

    def finish(self) -> None:
        """Waits for every launch so far."""
        with self._lock:
            while self._unfinished:
                self._wait(self._unfinished.popleft())


@functools.cache
def stream(device: Device) -> Stream:
    return Stream(device, wait)
