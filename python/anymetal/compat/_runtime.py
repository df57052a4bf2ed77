"""anymetal's devices and errors as the drop-in modules need them.

A stray write is an error elsewhere in anymetal. Here it is a warning.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsInt, TypeVar

from numpy.typing import NDArray

from .. import (
    Buffer,
    CommandBuffer,
    Device,
    Error,
    KernelError,
    _warnings,
    device,
    devices,
)

Size = Sequence[SupportsInt]
_Result = TypeVar("_Result")


class KernelWarning(RuntimeWarning):
    """A kernel did something that Apple's hardware lets pass, and whose result is undefined."""

    __module__ = "anymetal.compat"


def default_device() -> Device:
    return device()


def all_devices() -> list[Device]:
    """The default comes first, since programs often take the first. They do not expect `check`."""
    default = default_device()
    return [default, *(other for other in devices() if other != default and other.id != "check")]


@contextlib.contextmanager
def errors_as(kind: type[Exception], context: str = "") -> Iterator[None]:
    """Turns anymetal's errors into a replaced package's own."""
    try:
        yield
    except Error as error:
        raise kind(f"{context}{error}") from None


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warns at the line of the user's program that led here."""
    _warnings.warn(category(message))


_stray_write_warning = threading.Lock()
"""An atomic flag: the first warning acquires it, and nothing releases it."""


@contextlib.contextmanager
def _stray_writes_as_warnings() -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        if "was dropped" not in str(error):
            raise
        if _stray_write_warning.acquire(blocking=False):
            warn(f"{error}. No later one is reported", KernelWarning)


def wait(commands: CommandBuffer) -> None:
    """Waits for a command buffer, and raises any error but a stray write."""
    with _stray_writes_as_warnings():
        commands.wait()


def access(read_or_write: Callable[[], _Result]) -> _Result:
    """Reaches a resource from the host, and raises any error of earlier work but a stray write."""
    while True:  # Each failure of that work is raised once, before anything is read or written.
        with _stray_writes_as_warnings():
            return read_or_write()


def view(buffer: Buffer) -> NDArray[Any]:
    """A buffer's memory, once the work that uses it is done."""
    return access(buffer.numpy)
