"""How time and memory grow with ten times the grid."""

from collections.abc import Iterator

from ..arena import Arena
from ..contestant import start
from ..problems.growth import GROUP, LARGE, SMALL
from ..results import Remark, Row

MIB = 1 << 20


def run(arena: Arena) -> Iterator[Row | Remark]:
    with start(arena.ours("growth", sums.name) for sums in (SMALL, LARGE)) as contestants:
        pairs = list(zip(contestants, (SMALL, LARGE), strict=True))
        checked = {each: each.prepare(sums, sums.expected()) for each, sums in pairs}
        row = arena.take_turns("reduce_tree", checked, "batched", 20 if arena.is_gpu else 1)
        yield from (Row(name, {"anymetal": timing}) for name, timing in row.timings.items())
        if row.speed:
            yield Remark(f"ten times the grid takes {row.speed:.2f} times as long")
        if not arena.is_gpu:
            small, large = (
                (each.peak_memory() - 4 * sums.groups * (GROUP + 1)) / MIB for each, sums in pairs
            )
            yield Remark(f"peak memory beyond the buffers: {small:.1f} MiB, then {large:.1f} MiB")
