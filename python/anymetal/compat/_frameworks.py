"""What the adapters of MLX and PyTorch share."""

import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from .. import Kernel, _runs

_USUAL_ROW = 256
# Below this many threads, idle ones cost less than generating code for another size would.
_FEW_THREADS = 1 << 16


def is_left_to_metal(framework: str, has_metal: bool) -> bool:
    """A framework that has Apple's Metal keeps it, unless another device is asked for."""
    is_left = has_metal and (os.environ.get("ANYMETAL_DEVICE") or "metal").startswith("metal")
    if is_left:
        _runs.note_uncounted(framework)
    return is_left


def language_version(source: str) -> str | None:
    """Both frameworks ask for the newest language that macOS has. Tensors need that here too."""
    includes_tensors = re.search(r"#\s*include\s*<(metal_tensor|MetalPerformancePrim)", source)
    return "4.0" if includes_tensors else None


def reads_asked_group_size(source: str) -> bool:
    return re.search(r"dispatch_(threads|simdgroups|quadgroups)_per_", source) is not None


def steady_group_size(kernel: Kernel, grid: Sequence[int], asked: Sequence[int]) -> list[int]:
    """A threadgroup size that groups the threads as `asked` does, and seldom varies with the grid.

    Code is generated for each size, and callers often cut theirs to the input's length. Along an
    axis that one threadgroup covers, any size that covers it makes the same threadgroups. Only the
    `dispatch_…_per_threadgroup` built-ins can tell.
    """
    pairs = list(zip(grid, asked, strict=True))
    cut = [min(pair) for pair in pairs]
    if min(cut, default=0) <= 0:
        return cut
    choices = [
        [size if size < length else 1 << (length - 1).bit_length() for length, size in pairs]
    ]
    if math.prod(map(max, pairs)) <= _FEW_THREADS:
        choices.insert(0, [max(pair) for pair in zip(choices[0], asked, strict=True)])
        if grid[0] == asked[0] == math.prod(grid) <= _USUAL_ROW:
            choices.insert(0, [_USUAL_ROW] + [1] * (len(grid) - 1))
    return next((each for each in choices if math.prod(each) <= kernel.max_threads_per_group), cut)


def stand_in_class(real: type, make: Callable[..., Any], **attributes: object) -> type:
    """A class that passes for `real`, whose instances `make` makes."""

    class StandIn(type):
        def __call__(cls, *arguments: object, **keywords: object) -> Any:
            return make(*arguments, **keywords)

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real) or any(value is each for each in attributes.values())

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

    return StandIn(real.__name__, (), {"__module__": real.__module__, **attributes})
