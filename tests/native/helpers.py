"""What the tests of native programs share."""

import re
import sys
from pathlib import Path

from ..api.helpers import PACKAGE_FOLDER
from ..programs import attempt, need, run

HERE = Path(__file__).parent
WARNINGS = ["-Wall", "-Werror"]
VALIDATED = {"MTL_DEBUG_LAYER": "1", "MTL_DEBUG_LAYER_WARNING_MODE": "assert"}

_SDK = (sys.executable, "-m", "anymetal", "sdk")


def sdk(*words, **options):
    return run(*_SDK, *words, PYTHONPATH=PACKAGE_FOLDER, **options)


def attempt_sdk(*words, **options):
    return attempt(*_SDK, *words, PYTHONPATH=PACKAGE_FOLDER, **options)


def names_in(*paths):
    """The tests that `harness.h` would find in these files."""
    return [name for path in paths for name in re.findall(r"^TEST\((\w+)", path.read_text(), re.M)]


def under_valgrind(*command, **environment):
    """The output of a program that neither misuses memory nor loses any."""
    need("valgrind", "valgrind")
    options = ["--quiet", "--error-exitcode=99", "--leak-check=full"]
    leaks = ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]
    return run("valgrind", *options, *leaks, *command, ANYMETAL_DEVICE="cpu", **environment)
