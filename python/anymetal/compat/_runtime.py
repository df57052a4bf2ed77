"""anymetal's devices and errors as the drop-in modules need them.

A stray write is an error elsewhere in anymetal. Here it is a warning.
"""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, SupportsInt

from numpy.typing import NDArray

from .. import (
    Buffer,
    CommandBuffer,
    Device,
    Error,
    KernelError,
    Texture,
    _warnings,
    device,
    devices,
)
from .._types import Storage

Size = Sequence[SupportsInt]

STORAGES: tuple[Storage, ...] = ("shared", "managed", "private")
"""In the order of Metal's storage modes."""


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
def raising(kind: type[Exception], context: str = "") -> Iterator[None]:
    """Turns anymetal's errors into a replaced package's own."""
    try:
        yield
    except Error as error:
        raise kind(f"{context}{error}") from None


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warns at the line of the user's program that led here."""
    _warnings.warn(category(message))


_stray_write_warning = threading.Lock()
"""Taken for good by the first warning."""


@contextlib.contextmanager
def _excusing_stray_writes() -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        if "was dropped" not in str(error):
            raise
        if _stray_write_warning.acquire(blocking=False):
            warn(f"{error}. No later one is reported", KernelWarning)


def wait(commands: CommandBuffer) -> None:
    """Waits for a command buffer, and raises any error but a stray write."""
    with _excusing_stray_writes():
        commands.wait()


def view(resource: Buffer | Texture) -> NDArray[Any]:
    """A buffer's memory, or a copy of a texture's, once the work that uses it is done."""
    while True:  # Each failure of that work is raised once.
        with _excusing_stray_writes():
            return resource.numpy()
