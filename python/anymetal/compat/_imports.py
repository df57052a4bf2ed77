"""Serves the drop-in modules under the names of the packages that they replace."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from .. import Error, device

NAMES = ("Foundation", "Metal", "metalcompute", "metalgpu", "objc", "pymetal", "pymetallic")

SHIMS = os.path.join(os.path.dirname(__file__), "_shims")
"""A folder with a module of each name. A child process inherits a path, but not a finder."""


def install() -> None:
    """From now on, importing a replaced package gives anymetal's module, wherever the real one is.

    It holds in this process and in those that `multiprocessing` starts from it.
    """
    for name in NAMES:
        module = sys.modules.get(name)
        if module is not None and module.__name__ != real_name(name):
            raise Error(f"another `{name}` is already imported; call install() before importing it")
    if SHIMS not in sys.path:
        sys.path.insert(0, SHIMS)
    _add_finder()


def install_for_program(device_id: str | None, as_mac: bool) -> None:
    """As `install`, with MLX and PyTorch too, and for every Python that this process starts."""
    if device_id is not None:
        os.environ["ANYMETAL_DEVICE"] = device(device_id).id
    install()
    inherited = os.environ.get("PYTHONPATH")
    if SHIMS not in (inherited or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SHIMS, inherited]))
    importlib.import_module("_anymetal_frameworks").adapt_on_import()
    if as_mac:
        pretence = importlib.import_module("_anymetal_platform")
        os.environ.setdefault(pretence.FOLDER_VARIABLE, os.getcwd())
        pretence.pretend_if_asked()


def real_name(name: str) -> str:
    """The name of the module that an import of `name` gives."""
    return f"{__package__}.{name}" if name.partition(".")[0] in NAMES else name


def serve(name: str) -> None:
    """Puts a drop-in module in the place of the module `name`, which is being imported."""
    _add_finder()
    sys.modules[name] = importlib.import_module(real_name(name))


class _Finder(MetaPathFinder, Loader):
    """Makes `metalgpu.buffer` and `anymetal.compat.metalgpu.buffer` one module, not two copies."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if real_name(name) == name or (real := importlib.util.find_spec(real_name(name))) is None:
            return None
        is_package = real.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=real.origin, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        serve(module.__name__)


_FINDER = _Finder()


def _add_finder() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
