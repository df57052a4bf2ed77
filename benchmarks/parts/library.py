"""Whether using one kernel of a large library generates code for the others too."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ..arena import Arena
from ..contestant import start
from ..problems.tiny import DISTINCT, IN_LARGE_LIBRARY
from ..results import Remark, Row

STEPS = {
    "warm-up": DISTINCT[0],
    "1 of 1": DISTINCT[1],
    "1 of 1,000": IN_LARGE_LIBRARY[0],
    "another of them": IN_LARGE_LIBRARY[1],
}


def run(arena: Arena) -> Iterator[Row | Remark]:
    if arena.device_id.startswith("metal"):
        return  # Apple's compiler keeps its code to itself.
    totals = []
    with (
        tempfile.TemporaryDirectory() as folder,
        start([arena.ours("msl").caching_in(Path(folder))]) as [ours],
    ):
        for name, case in STEPS.items():
            yield Row(name, {ours.name: ours.prepare(case, case.expected())})
            totals.append(len(list(Path(folder).glob("*.entry"))))
    alone, first, second = (after - before for before, after in pairwise(totals))
    # All generated code is cached, so a kernel that adds an entry had none before.
    yield Remark(
        f"entries added to the disk cache: {alone} for 1 of 1, {first} for 1 of 1,000, "
        f"{second} for another of them",
        is_fault=first != alone or second == 0,
    )
