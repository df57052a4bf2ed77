"""The variables that make builds use this SDK."""

import os
import sys

from . import BIN, LIB, ROOT, ToolError
from .clang import find_zig


def variables() -> dict[str, str]:
    """What to set on top of this process's environment."""
    if not (LIB / "libMetal.so").exists():
        raise ToolError(f"this copy of anymetal was built without {LIB / 'libMetal.so'}")
    return {
        "PATH": _prepend(str(BIN), "PATH"),
        # Bare names, since a Makefile would split a path at its spaces.
        "ASM": "clang",
        "CC": "clang",
        "CXX": "clang++",
        "OBJC": "clang",
        "OBJCXX": "clang++",
        "CMAKE_PREFIX_PATH": _prepend(str(ROOT), "CMAKE_PREFIX_PATH"),
        "RUSTC_WRAPPER": str(BIN / "anymetal-rustc"),
        "ANYMETAL_PYTHON": sys.executable,
        # The library looks for it beside the package, where an editable install does not have it.
        "ANYMETAL_CLANG": os.environ.get("ANYMETAL_CLANG") or str(find_zig()),
    }


def _prepend(folder: str, variable: str) -> str:
    others = os.environ.get(variable, "").split(os.pathsep)
    return os.pathsep.join([folder, *(other for other in others if other not in ("", folder))])
