"""Times the `check` device on a tiled matrix product, and measures its memory.

    python -m benchmarks.check [--all]

Each measurement has a process of its own, whose peak memory is then that of one launch.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import anymetal as am

from .cases import CASES, CASES_BY_NAME

PRODUCT_SIDES = (128, 256, 512)
STREAM_LENGTHS = (1 << 20, 1 << 22, 1 << 24)
MIB = 1 << 20


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _measure(name: str, size: int) -> str:
    """One row: a kernel with two inputs and an output, each of `size` along every axis."""
    case = CASES_BY_NAME[name]
    kernel = am.device("check").compile(case.source("metal"))[name]
    kernel.prepare()
    shape = (size,) * len(case.grid)
    rng = np.random.default_rng(0)
    arrays = [rng.random(shape, np.float32) for _ in range(3)]
    scalars = [size] * (len(kernel.parameters) - len(arrays))

    memory, start = _peak_bytes(), time.process_time()
    kernel(*arrays, *scalars, threads=shape, group_size=case.threadgroup)
    seconds, extra = time.process_time() - start, _peak_bytes() - memory

    if not case.tolerance.accepts(arrays[2], case.reference(*arrays, *scalars)):
        raise SystemExit(f"{name} gave a wrong result")
    buffers = sum(array.nbytes for array in arrays)
    return f"{name:<16}{size:>10}{seconds:>10.2f}{buffers / MIB:>14.2f}{extra / MIB:>12.2f}"


def _check_whole(name: str) -> str:
    case = CASES_BY_NAME[name]
    kernel = am.device("check").compile(case.source("metal"))[name]
    arguments = case.arguments()
    start = time.process_time()
    kernel(*arguments, threads=case.grid, group_size=case.threadgroup)
    seconds = time.process_time() - start
    if not case.tolerance.accepts(np.asarray(arguments[case.output]), case.expected()):
        raise SystemExit(f"{name} gave a wrong result")
    return f"{name:<16}{'whole':>10}{seconds:>10.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.check", description=__doc__)
    parser.add_argument(
        "--all", action="store_true", help="also check every benchmark kernel at its full size"
    )
    options = parser.parse_args()

    sizes = [("matmul_tiled", side) for side in PRODUCT_SIDES]
    sizes += [("vector_add", length) for length in STREAM_LENGTHS]
    print(f"{'kernel':<16}{'size':>10}{'CPU s':>10}{'buffers MiB':>14}{'extra MiB':>12}")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, size in sizes:
            print(pool.submit(_measure, name, size).result(), flush=True)
        for case in CASES if options.all else ():
            print(pool.submit(_check_whole, case.name).result(), flush=True)


if __name__ == "__main__":
    main()
