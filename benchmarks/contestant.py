"""Holds one runtime in a process of its own, stopped whenever it is not its turn.

Runtimes keep their threads spinning after a launch. Stopping the process keeps them from taking
a core from the next contestant.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from .cases import Array
from .problems import Problem
from .results import Timing
from .runtimes import Manner

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Entry:
    """How to start a contestant."""

    name: str
    runtime: str
    """A module of `benchmarks.runtimes`."""
    settings: Sequence[Sequence[str]] = ((),)
    """Its launcher's options, tried in order until the result is right."""
    python: Path = Path(sys.executable)
    environment: Mapping[str, str] = field(default_factory=dict)

    def with_variables(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def caching_in(self, folder: Path) -> Self:
        """Makes whichever runtime this is keep its compiled code under `folder`."""
        variables = ["XDG_CACHE_HOME", "ANYMETAL_CACHE_DIR", "POCL_CACHE_DIR", "CUPY_CACHE_DIR"]
        return self.with_variables(**dict.fromkeys([*variables, "CUDA_CACHE_PATH"], str(folder)))


class Contestant:
    """A running entry."""

    def __init__(self, entry: Entry, process: subprocess.Popen[str]) -> None:
        self.name = entry.name
        self._settings = entry.settings
        self._process = process

    def prepare(self, problem: Problem, expected: Array) -> Timing | None:
        """Builds and runs `problem`. Gives the time from source to result, if that is right."""
        for index, options in enumerate(self._settings):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "result.npy"
                seconds = self._ask("prepare", problem.name, list(options), str(path))
                result = np.load(path)
            if problem.tolerance.accepts(result, expected):
                error = np.abs(np.subtract(result, expected, dtype=float)).max()
                return Timing(seconds, index > 0, float(error / np.abs(expected).max()))
        return None

    def take_turn(self, manner: Manner, count: int) -> float:
        """The least seconds for each launch, among a few samples of `count` launches."""
        return float(self._ask("time", manner, count))

    def had_children(self) -> bool:
        """Whether it has run any other process."""
        return bool(self._ask("had children"))

    def peak_memory(self) -> int:
        """The most bytes that it has had in the host's memory. Only Linux tells."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0])

    def _ask(self, *request: object) -> Any:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = process.stdout.readline()
        if not reply:
            raise SystemExit(f"{self.name} failed on the request {request}")
        process.send_signal(signal.SIGSTOP)
        return json.loads(reply)


@contextmanager
def start(entries: Iterable[Entry]) -> Iterator[list[Contestant]]:
    """Runs the entries for the length of a `with` block."""
    with ExitStack() as stack:
        contestants = []
        for entry in entries:
            process = subprocess.Popen(
                [entry.python, "-m", "benchmarks.worker", entry.runtime],
                cwd=ROOT,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **entry.environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            contestants.append(Contestant(entry, process))
        yield contestants
