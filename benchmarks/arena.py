"""Lines up the contestants for a device, and lets them take turns."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from . import peers
from .contestant import Contestant, Entry, start
from .problems import Problem
from .results import Row, Timing
from .runtimes import Manner


@dataclass(frozen=True)
class Arena:
    device_id: str
    peers_folder: Path | None
    """None times anymetal alone."""
    turns: int
    only: Collection[str] = ()
    """The names of the problems to race, if not all."""

    @property
    def is_gpu(self) -> bool:
        return self.device_id != "cpu"

    def ours(self, runtime: str, name: str = "anymetal") -> Entry:
        return Entry(name, runtime, settings=[[self.device_id]])

    def peers(self) -> list[Entry]:
        return peers.peers_of(self.device_id, self.peers_folder) if self.peers_folder else []

    def blas(self) -> list[Entry]:
        return peers.blas_of(self.device_id, self.peers_folder) if self.peers_folder else []

    def race(
        self, entries: Sequence[Entry], problems: Sequence[Problem], manner: Manner, count: int
    ) -> Iterator[Row]:
        """Checks and times each problem. A GPU's sample is `count` launches, and a CPU's is one."""
        problems = [each for each in problems if each.name in self.only or not self.only]
        if not problems:
            return
        if not self.is_gpu:
            manner, count = "one_by_one", 1
        with start(entries) as contestants:
            # The references are finished before anything is timed.
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                references = list(pool.map(lambda problem: problem.expected(), problems))
            for problem, expected in zip(problems, references, strict=True):
                checked = {each: each.prepare(problem, expected) for each in contestants}
                yield self.take_turns(problem.name, checked, manner, count)

    def take_turns(
        self, name: str, checked: Mapping[Contestant, Timing | None], manner: Manner, count: int
    ) -> Row:
        """Times the contestants that were right, and keeps each one's minimum."""
        best = {each: math.inf for each, timing in checked.items() if timing}
        for _ in range(self.turns):
            for each, seconds in best.items():
                best[each] = min(seconds, each.take_turn(manner, count))
        timings = {
            each.name: timing and replace(timing, seconds=best[each])
            for each, timing in checked.items()
        }
        return Row(name, timings)
