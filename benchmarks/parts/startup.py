"""The time from a small kernel's source to its first result, cold and from the disk cache."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..arena import Arena
from ..contestant import Contestant, start
from ..problems.tiny import DISTINCT
from ..results import Remark, Row, Timing, against_each


def run(arena: Arena) -> Iterator[Row | Remark]:
    with tempfile.TemporaryDirectory() as folder:
        entries = [arena.ours("msl"), *arena.peers()]
        entries = [entry.caching_in(Path(folder, entry.name)) for entry in entries]
        with start(entries) as contestants:
            cold = _build_in_turn("cold", contestants, arena.turns)
        with start(entries) as contestants:
            cached = _build_in_turn("from the cache", contestants, arena.turns)
            had_children = contestants[0].had_children()
    yield from (cold, cached)
    yield from against_each([cold, cached])
    verb = "started" if had_children else "started no"
    yield Remark(f"with the cache filled, anymetal {verb} child processes", had_children)


def _build_in_turn(name: str, contestants: Sequence[Contestant], turns: int) -> Row:
    """Each turn has a new kernel. The first also loads the runtime, and does not count."""
    _, *later = (
        [each.prepare(case, case.expected()) for each in contestants]
        for case in DISTINCT[: turns + 1]
    )
    columns = zip(contestants, zip(*later, strict=True), strict=True)
    return Row(name, {each.name: _best(timings) for each, timings in columns})


def _best(timings: Sequence[Timing | None]) -> Timing | None:
    right = [timing for timing in timings if timing]
    return min(right, key=lambda timing: timing.seconds) if len(right) == len(timings) else None
