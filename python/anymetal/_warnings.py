"""Turns what the compiler warned of into Python's warnings."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Iterator

from ._errors import CompileWarning
from ._records import Diagnostic

_OWN_MODULES = ("anymetal.", "contextlib")

_is_suppressed = contextvars.ContextVar("is_suppressed", default=False)


def warn(warning: Warning) -> None:
    """Warns at the line of the user's program that led here."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith(_OWN_MODULES):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


def report(messages: list[tuple[Diagnostic, str]]) -> None:
    """Gives one warning for each of the compiler's, with the notes that follow it."""
    if _is_suppressed.get():
        return
    groups: list[list[tuple[Diagnostic, str]]] = []
    for diagnostic, text in messages:
        if diagnostic.severity != "note" or not groups:
            groups.append([])
        groups[-1].append((diagnostic, text))
    for group in groups:
        diagnostics, texts = zip(*group, strict=True)
        warn(CompileWarning("\n".join(texts), diagnostics))


@contextlib.contextmanager
def suppressed() -> Iterator[None]:
    """For source whose warnings are shown in another way, or that the user did not write."""
    token = _is_suppressed.set(True)
    try:
        yield
    finally:
        _is_suppressed.reset(token)
