"""Compute-bound kernels on two of the CPU's threads, beside one."""

from collections.abc import Iterator

from ..arena import Arena
from ..cases import CASES_BY_NAME
from ..results import Row

COMPUTE_BOUND = ("mandelbrot", "nbody", "matmul_tiled", "ray_march")


def run(arena: Arena) -> Iterator[Row]:
    if arena.is_gpu:
        return
    entries = [
        arena.ours("msl", "two cores").with_variables(ANYMETAL_CPU_THREADS="2"),
        arena.ours("msl", "one core").with_variables(ANYMETAL_CPU_THREADS="1"),
    ]
    yield from arena.race(entries, [CASES_BY_NAME[name] for name in COMPUTE_BOUND], "one_by_one", 1)
