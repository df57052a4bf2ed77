"""One module for each way to compute a problem. Each has a `Launcher(problem, options)`."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

from ..cases import Array

Manner: TypeAlias = Literal["one_by_one", "queued", "batched"]
"""The methods of a launcher that can be timed."""


class Base(ABC):
    """A problem compiled and bound to fresh arguments that stay on the device."""

    @abstractmethod
    def enqueue(self) -> None: ...

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    def result(self) -> Array:
        """The output as it is now."""

    def one_by_one(self, count: int) -> None:
        """Waits for each launch."""
        for _ in range(count):
            self.enqueue()
            self.wait()

    def queued(self, count: int) -> None:
        """Enqueues each launch with a call of its own, and waits once."""
        for _ in range(count):
            self.enqueue()
        self.wait()

    def batched(self, count: int) -> None:
        """Launches in whichever way keeps the device busiest, and waits once."""
        self.queued(count)
