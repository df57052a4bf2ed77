"""Adapts MLX and PyTorch when a program imports them.

Every Python that the program starts loads this, so it imports anymetal only once that is needed.
"""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_ADAPTERS = {"mlx.core": "anymetal.compat.mlx", "torch": "anymetal.compat.torch"}


def adapt_on_import() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name in _ADAPTERS:
        if sys.modules.get(name):
            _adapt(name)


def _adapt(name: str) -> None:
    # This may be another installation of Python, which has no anymetal.
    if importlib.util.find_spec("anymetal"):
        importlib.import_module(_ADAPTERS[name]).install()


class _Finder:
    """Finds what the other finders would, so a framework that is not installed stays absent."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # A loader may serve other modules too.
                    _adapt(name)

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec
