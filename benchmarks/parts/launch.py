"""What it costs to launch a kernel of one thread from Python."""

from collections.abc import Iterator

from ..arena import Arena
from ..contestant import start
from ..problems.tiny import ONE_THREAD
from ..results import Remark, Row, against_each

LAUNCHES = 1000


def run(arena: Arena) -> Iterator[Row | Remark]:
    with start([arena.ours("msl"), *arena.peers()]) as contestants:
        checked = {each: each.prepare(ONE_THREAD, ONE_THREAD.expected()) for each in contestants}
        rows = [
            arena.take_turns("launch and wait", checked, "one_by_one", LAUNCHES),
            arena.take_turns("enqueue", checked, "queued", LAUNCHES),
        ]
    yield from rows
    yield from against_each(rows)
