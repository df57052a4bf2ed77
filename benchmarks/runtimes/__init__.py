"""One module per runtime. Each has a `Launcher(case, options)` of the shape given here."""

from typing import Protocol

from ..cases import Array


class Launcher(Protocol):
    """A case compiled and bound to fresh arguments that stay on the device."""

    def launch(self, count: int) -> float:
        """Runs the kernel `count` times and returns the seconds from enqueue to completion."""

    def result(self) -> Array:
        """A copy of the output as it is now."""
