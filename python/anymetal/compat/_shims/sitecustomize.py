"""Has a child process adapt MLX and PyTorch, then runs the `sitecustomize` that this one hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

# An older Python cannot have anymetal.
if sys.version_info >= (3, 11):  # noqa: UP036
    importlib.import_module("_anymetal_frameworks").adapt_on_import()
    importlib.import_module("_anymetal_platform").pretend_if_asked()

_others = [folder for folder in sys.path if os.path.abspath(folder) != os.path.dirname(__file__)]
_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)
if __name__ == "sitecustomize" and _hidden and _hidden.loader:
    sys.modules[__name__] = importlib.util.module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
