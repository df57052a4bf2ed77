"""The exceptions and warnings that anymetal raises."""

from collections.abc import Iterable

from ._records import Diagnostic, Fault


class Error(Exception):
    """The base of anymetal's errors. The device stays usable after each."""

    __module__ = "anymetal"


class CompileError(Error):
    """Source code was refused. The text is the compiler's report."""

    __module__ = "anymetal"

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        """The errors, each followed by its notes."""


class CompileWarning(UserWarning):
    """Source code compiles, but is probably wrong. The text is the compiler's report."""

    __module__ = "anymetal"

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        """The warning, followed by its notes."""


class ArgumentError(Error):
    """An argument was wrong, or an object was used in the wrong state."""

    __module__ = "anymetal"


class KernelError(Error):
    """A kernel went wrong while it ran."""

    __module__ = "anymetal"

    def __init__(self, message: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = list(faults)
        """What its code did wrong. Only the `check` device gives their lines."""


class DeviceError(Error):
    """A device, its driver or its compiler is absent or failed."""

    __module__ = "anymetal"


class UnknownKernelError(ArgumentError, AttributeError, KeyError):
    """No kernel has that name. It is also what `hasattr` and `except KeyError` expect."""

    def __str__(self) -> str:
        return Exception.__str__(self)


class BufferIndexError(ArgumentError, IndexError):
    """An index is beyond a buffer's end. It is also what ends a loop over the buffer."""
