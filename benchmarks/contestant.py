"""Holds one runtime in a process of its own, stopped whenever it is not its turn.

Runtimes keep their threads spinning after a launch. Stopping the process keeps them from taking
a core from the next contestant.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Array, Case

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Entry:
    """How to start a contestant."""

    name: str
    runtime: str
    """A module of `benchmarks.runtimes`."""
    settings: Sequence[Sequence[str]]
    """Its launcher's options, tried in order until the result is right."""
    python: Path = Path(sys.executable)
    environment: Mapping[str, str] = field(default_factory=dict)


class Contestant:
    """A running entry."""

    def __init__(self, entry: Entry, process: subprocess.Popen[str]) -> None:
        self.entry = entry
        self._process = process

    def prepare(self, case: Case, expected: Array) -> int | None:
        """Builds `case`. Returns the index of the first settings that give the right result."""
        for index, options in enumerate(self.entry.settings):
            with tempfile.TemporaryDirectory() as folder:
                result = Path(folder) / "result.npy"
                self._ask("prepare", case.name, list(options), str(result))
                if case.tolerance.accepts(np.load(result), expected):
                    return index
        return None

    def time(self, samples: int, batch: int) -> float:
        """The least seconds per launch among `samples` runs of `batch` launches."""
        return float(self._ask("time", samples, batch))

    def _ask(self, *request: object) -> Any:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = process.stdout.readline()
        if not reply:
            raise SystemExit(f"{self.entry.name} failed on the request {request}")
        process.send_signal(signal.SIGSTOP)
        return json.loads(reply)


@contextmanager
def start(entry: Entry) -> Iterator[Contestant]:
    """Runs `entry` for the length of a `with` block."""
    with subprocess.Popen(
        [entry.python, "-m", "benchmarks.worker", entry.runtime],
        cwd=ROOT,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **entry.environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Contestant(entry, process)
        finally:
            process.kill()
