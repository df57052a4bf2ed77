"""What builds native Metal programs on Linux: headers, `libMetal.so` and the tools around them.

`anymetal sdk` puts the scripts in `bin` on the path, and each runs the module of its name. They
start once for each source file, so this package is apart from `anymetal` and imports little.
"""

import os
import signal
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
BIN, INCLUDE, LIB = ROOT / "bin", ROOT / "include", ROOT / "lib"

LINK_OPTIONS = [
    f"-L{LIB}",
    *("-Xlinker", "-rpath", "-Xlinker", str(LIB)),
    # The runtime finds classes and categories by the bounds of their sections alone.
    "-Wl,-z,nostart-stop-gc",
]
"""With these, a program links to the framework and later finds it with nothing set."""


class ToolError(Exception):
    """A tool cannot do what its command line asks."""


def become(command: list[str]) -> NoReturn:
    """Replaces this process with a command."""
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from None
