"""The process in which one runtime is timed. It answers each line of JSON with another.

Peers run it under their own Python, so it imports no runtime but the one it is given.
"""

import importlib
import json
import os
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

from .problems import PROBLEMS
from .runtimes import Base

SAMPLES_PER_TURN = 4
LONGEST_TURN = 0.3
"""No further sample is started after this many seconds."""


def take_turn(launch: Callable[[int], None], count: int) -> float:
    """The least seconds for each launch."""
    launch(1)  # Another manner of launching may take other code.
    samples: list[float] = []
    while len(samples) < SAMPLES_PER_TURN and sum(samples) < LONGEST_TURN:
        start = time.perf_counter()
        launch(count)
        samples.append(time.perf_counter() - start)
    return min(samples) / count


def main(runtime_name: str) -> None:
    # Whatever a runtime prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    runtime = importlib.import_module(f".runtimes.{runtime_name}", __package__)
    launcher: Base | None = None
    for line in sys.stdin:
        match json.loads(line):
            case ["prepare", name, options, result_path]:
                launcher = result = None  # Frees the last problem's memory first.
                start = time.perf_counter()
                launcher = runtime.Launcher(PROBLEMS[name], options)
                assert launcher is not None
                launcher.one_by_one(1)
                result = launcher.result()
                reply = time.perf_counter() - start
                np.save(result_path, result)
            case ["time", manner, count]:
                reply = take_turn(getattr(launcher, manner), count)
            case ["had children"]:
                # No process can run without a page fault.
                reply = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt > 0
            case request:
                raise ValueError(f"unexpected request: {request}")
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
