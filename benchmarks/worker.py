"""The process in which one runtime is timed. It answers each line of JSON with another.

Peers run it under their own Python, so it imports no runtime but the one it is given.
"""

import importlib
import json
import os
import sys

import numpy as np

from .cases import CASES_BY_NAME
from .runtimes import Launcher


def main(runtime_name: str) -> None:
    # Whatever a runtime prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    runtime = importlib.import_module(f".runtimes.{runtime_name}", __package__)
    launcher: Launcher | None = None
    for line in sys.stdin:
        reply = None
        match json.loads(line):
            case ["prepare", name, options, result_path]:
                launcher = None  # Frees the last case's memory first.
                launcher = fresh = runtime.Launcher(CASES_BY_NAME[name], options)
                fresh.launch(1)
                np.save(result_path, fresh.result())
            case ["time", samples, batch] if launcher is not None:
                reply = min(launcher.launch(batch) for _ in range(samples)) / batch
            case request:
                raise ValueError(f"unexpected request: {request}")
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
