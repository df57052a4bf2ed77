"""Tells a project's own code that it is on a Mac with Apple silicon.

Python and the installed packages are told the truth, since they load libraries by it.
"""

import functools
import os
import sys
from collections.abc import Callable
from types import ModuleType

FOLDER_VARIABLE = "ANYMETAL_AS_MAC"
_ANSWERS = {
    "system": "Darwin",
    "machine": "arm64",
    "processor": "arm",
    "mac_ver": ("26.0", ("", "", ""), "arm64"),
}


def pretend_if_asked() -> None:
    """The variable names the project's folder."""
    if os.environ.get(FOLDER_VARIABLE) and type(sys) is ModuleType:
        import platform

        sys.__class__ = _Sys
        for name, answer in _ANSWERS.items():
            setattr(platform, name, _answering(getattr(platform, name), answer))


class _Sys(ModuleType):
    @property
    def platform(self) -> str:
        is_pretence = _is_asked_by_project() and vars(self)["platform"] == _TRUE_PLATFORM
        return "darwin" if is_pretence else str(vars(self)["platform"])

    @platform.setter
    def platform(self, value: str) -> None:
        """A test may patch it."""
        vars(self)["platform"] = value


_TRUE_PLATFORM = sys.platform


def _answering(ask: Callable[..., object], answer: object) -> Callable[..., object]:
    @functools.wraps(ask)
    def answering(*arguments: object) -> object:
        return answer if _is_asked_by_project() else ask(*arguments)

    return answering


def _is_asked_by_project() -> bool:
    """Whether the caller's caller is the project's."""
    module = sys._getframe(2).f_globals
    package, file = str(module.get("__name__")).partition(".")[0], module.get("__file__")
    is_other = package in ("anymetal", "anymetal_sdk") or package in sys.stdlib_module_names
    return not is_other and isinstance(file, str) and _is_in_project(file)


@functools.cache
def _is_in_project(file: str) -> bool:
    folder, file = os.path.join(os.environ.get(FOLDER_VARIABLE, ""), ""), os.path.realpath(file)
    installed = {"site-packages", "dist-packages"} & set(file.removeprefix(folder).split(os.sep))
    return bool(folder) and file.startswith(folder) and not installed
