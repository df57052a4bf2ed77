"""Kernels that do next to nothing, so that launching or compiling them is all that takes time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..cases.case import Case, Tolerance, zeros

TEMPLATES = {
    "metal": """kernel void {name}(device float* x, uint i [[thread_position_in_grid]]) {{
        x[i] = float(i + {number});
    }}""",
    "cl": """kernel void {name}(global float* x) {{
        uint i = get_global_id(0);
        x[i] = (float)(i + {number});
    }}""",
    "cu": """extern "C" __global__ void {name}(float* x) {{
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        x[i] = float(i + {number});
    }}""",
}
HEADER = "#include <metal_stdlib>\nusing namespace metal;"


@dataclass(frozen=True)
class Tiny(Case):
    """Counts up from a number that is part of the source, so no two share any code."""

    library: Sequence[int]
    """The numbers of all the kernels in its source."""

    def source(self, extension: str) -> str:
        kernels = [TEMPLATES[extension].format(name=_name(n), number=n) for n in self.library]
        return "\n".join([HEADER, *kernels] if extension == "metal" else kernels)


def _name(number: int) -> str:
    return f"count_from_{number}"


def _tiny(number: int, threads: int = 256, library: Sequence[int] = ()) -> Tiny:
    return Tiny(
        name=_name(number),
        build=lambda _rng: [zeros(threads)],
        grid=(threads,),
        threadgroup=(threads,),
        output=0,
        reference=lambda _x: np.arange(threads) + number,
        tolerance=Tolerance(),
        library=library or [number],
    )


ONE_THREAD = _tiny(1, threads=1)
DISTINCT = [_tiny(number) for number in range(10, 22)]
IN_LARGE_LIBRARY = [_tiny(number, library=range(1000, 2000)) for number in (1500, 1501)]

ALL = (ONE_THREAD, *DISTINCT, *IN_LARGE_LIBRARY)
