"""Checks and times the kernels on each device, beside that device's peers."""

import argparse
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import anymetal as am

from . import report
from .cases import CASES, CASES_BY_NAME, Case
from .contestant import ROOT, Contestant, Entry, start
from .peers import peers_of

SAMPLES_PER_TURN = 4
# A GPU runs these kernels in tens of microseconds. Only a batch of launches shows the device's
# time rather than the latency of starting and waiting.
GPU_BATCH = 200


def measure(case: Case, contestants: Sequence[Contestant], turns: int, batch: int) -> report.Row:
    """Lets the contestants that get `case` right take turns, and keeps each one's minimum."""
    expected = case.expected()
    settings = {contestant: contestant.prepare(case, expected) for contestant in contestants}
    best = {contestant: math.inf for contestant, index in settings.items() if index is not None}
    for _ in range(turns):
        for contestant, seconds in best.items():
            best[contestant] = min(seconds, contestant.time(SAMPLES_PER_TURN, batch))
    ours, *peers = (
        None if index is None else report.Timing(best[contestant], milder_math=index > 0)
        for contestant, index in settings.items()
    )
    return report.Row(ours, peers)


def run_device(device_id: str, cases: Sequence[Case], peers: Sequence[Entry], turns: int) -> bool:
    """Prints one device's table. Returns whether all of anymetal's results were right."""
    entries = [Entry("anymetal", "msl", settings=[[device_id]]), *peers]
    batch = 1 if device_id == "cpu" else GPU_BATCH
    rows: dict[str, report.Row] = {}
    print(f"\n{device_id}: {am.device(device_id).name}")
    print(report.header([entry.name for entry in entries]))
    with ExitStack() as stack:
        contestants = [stack.enter_context(start(entry)) for entry in entries]
        for case in cases:
            rows[case.name] = measure(case, contestants, turns, batch)
            print(report.row(case.name, rows[case.name]), flush=True)
    for line in report.summary(rows):
        print(line)
    return all(row.ours for row in rows.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"default: all of {', '.join(CASES_BY_NAME)}")
    parser.add_argument("--device", action="append", help="a device id (default: all present)")
    parser.add_argument("--no-peers", action="store_true", help="time anymetal alone")
    parser.add_argument("--peers-folder", type=Path, default=ROOT / ".cache" / "peers")
    parser.add_argument("--turns", type=int, default=5, help="turns per contestant (default: 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.kernels if name not in CASES_BY_NAME]:
        parser.error(f"no kernel is called {', '.join(unknown)}")
    if options.turns < 1:
        parser.error("--turns must be at least 1")

    cases = [CASES_BY_NAME[name] for name in options.kernels] or CASES
    all_right = True
    for device_id in options.device or [each.id for each in am.devices() if each.id != "check"]:
        peers = [] if options.no_peers else peers_of(device_id, options.peers_folder.resolve())
        all_right &= run_device(device_id, cases, peers, options.turns)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
