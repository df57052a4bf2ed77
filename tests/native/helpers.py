"""What the tests of native programs share."""

import re
from pathlib import Path

from ..api.helpers import python, python_output
from ..programs import need, run

HERE = Path(__file__).parent
WARNINGS = ["-Wall", "-Werror"]
VALIDATED = {"MTL_DEBUG_LAYER": "1", "MTL_DEBUG_LAYER_WARNING_MODE": "assert"}


def sdk(*words, **options):
    return python_output("-m", "anymetal", "sdk", *words, **options)


def attempt_sdk(*words, **options):
    return python("-m", "anymetal", "sdk", *words, **options)


def names_in(*paths):
    """The tests that `harness.h` would find in these files."""
    return [name for path in paths for name in re.findall(r"^TEST\((\w+)", path.read_text(), re.M)]


def under_valgrind(*command, **environment):
    """The output of a program that neither misuses memory nor loses any."""
    need("valgrind", "valgrind")
    options = ["--quiet", "--error-exitcode=99", "--leak-check=full"]
    leaks = ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]
    return run("valgrind", *options, *leaks, *command, ANYMETAL_DEVICE="cpu", **environment)
