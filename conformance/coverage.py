"""Compiles every unit of every package strictly, and generates code for their entry points.

Entry points are taken in a fixed shuffled order, so a run that stops early is a fair sample.
Results are kept for each build of anymetal, and the next run goes on from there.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import anymetal as am
from anymetal import _native

from . import constants, download
from .units import PACKAGES

FOLDER = Path(__file__).parents[1] / ".cache" / "coverage"
ARCHITECTURES = ("sm_75", "sm_90")


class Entry(NamedTuple):
    package: str
    unit: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)


class Results:
    """The outcome for each entry point and target: an error, or nothing for success."""

    def __init__(self) -> None:
        build = hashlib.sha256(Path(_native.__file__).read_bytes()).hexdigest()[:16]
        self._path = FOLDER / f"{build}.jsonl"
        FOLDER.mkdir(parents=True, exist_ok=True)
        self._path.touch()
        records = map(json.loads, self._path.read_text().splitlines())
        self.errors: dict[tuple[Entry, str], str | None] = {
            (Entry(*record["entry"]), record["target"]): record["error"] for record in records
        }

    def add(self, entry: Entry, target: str, error: str | None, seconds: float) -> None:
        self.errors[entry, target] = error
        record = {"entry": entry, "target": target, "error": error, "seconds": round(seconds, 2)}
        with self._path.open("a") as file:
            file.write(json.dumps(record) + "\n")


@cache
def library(device: str, package: str, unit: str) -> am.Library:
    return PACKAGES[package]()[unit].compile(am.device(device))


@cache
def ptxas() -> Path:
    path = download.wheel("nvidia-cuda-nvcc", "13.0.88") / "nvidia/cu13/bin/ptxas"
    path.chmod(0o755)
    return path


def error_of(action: Callable[[], object]) -> str | None:
    try:
        action()
    except am.Error as error:
        return str(error)
    except subprocess.CalledProcessError as error:
        return f"ptxas refused the PTX: {error.stderr}"
    return None


def shuffled(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: hashlib.sha256(str(entry).encode()).digest())


def entries_of(package: str, unit: str, per_metallib: int) -> list[Entry]:
    """All of a unit's entry points, or a sample of those in a metallib."""
    entries = [Entry(package, unit, name) for name in library("cpu", package, unit).names]
    if package.endswith(".metallib"):
        return random.Random(0).sample(sorted(entries), min(len(entries), per_metallib))
    return entries


def generate(entry: Entry, target: str) -> None:
    """Prepares the kernel on a device, or has ptxas assemble its PTX for an architecture."""
    compiled = library("cpu" if target in ARCHITECTURES else target, entry.package, entry.unit)
    kernel = compiled.kernel(entry.name, constants.for_kernel(compiled[entry.name]))
    if target in ARCHITECTURES:
        command = [str(ptxas()), "--gpu-name", target, "--output-file", os.devnull, "-"]
        ptx = _native._code(kernel, target)
        subprocess.run(command, input=ptx, text=True, capture_output=True, check=True)
    else:
        kernel.prepare()


def attempt(results: Results, targets: list[str], deadline: float, entry: Entry) -> None:
    for target in targets:
        start = time.monotonic()
        if start < deadline and (entry, target) not in results.errors:
            error = error_of(partial(generate, entry, target))
            results.add(entry, target, error, time.monotonic() - start)


def report(
    unit_errors: dict[tuple[str, str], str | None],
    entries: list[Entry],
    errors: dict[tuple[Entry, str], str | None],
    targets: list[str],
) -> None:
    def share(outcomes: list[str | None]) -> str:
        return f"{outcomes.count(None)} of {len(outcomes)}"

    def row(title: str, *packages: str) -> list[str]:
        units = [error for (package, _), error in unit_errors.items() if package in packages]
        own = [entry for entry in entries if entry.package in packages]
        tried = ([errors[e, target] for e in own if (e, target) in errors] for target in targets)
        return [title, share(units), str(len(own)), *map(share, tried)]

    packages = dict.fromkeys(package for package, _ in unit_errors)
    heading = ["Package", "Units compiled", "Entry points", *targets]
    for title, *cells in [heading, *(row(name, name) for name in packages), row("All", *packages)]:
        print(f"{title:14}", *(f"{cell:>14}" for cell in cells))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.coverage", description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sample", type=int, metavar="N", help="only the first N entry points")
    parser.add_argument(
        "--per-metallib", type=int, default=1000, metavar="N", help="of its kernels"
    )
    parser.add_argument("--minutes", type=float, default="inf", help="start nothing after this")
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument(
        "--targets",
        nargs="+",
        choices=["cpu", "cuda", *ARCHITECTURES],
        default=["cpu", *ARCHITECTURES],
        help="cuda needs a GPU; an architecture does not, since ptxas checks the PTX",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    targets = arguments.targets
    deadline = time.monotonic() + 60 * arguments.minutes
    os.environ.setdefault("ANYMETAL_CACHE_DIR", str(FOLDER / "compiled"))
    if set(targets) & set(ARCHITECTURES):
        ptxas()
    if "cuda" in targets:
        am.device("cuda")
    results = Results()
    units = [(package, unit) for package in arguments.packages for unit in PACKAGES[package]()]

    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(error_of, (partial(library, "cpu", *unit) for unit in units))
        unit_errors = dict(zip(units, outcomes, strict=True))
        compiled = (unit for unit, error in unit_errors.items() if error is None)
        entries = shuffled(
            it for unit in compiled for it in entries_of(*unit, arguments.per_metallib)
        )
        chosen = entries[: arguments.sample]
        for count, _ in enumerate(pool.map(partial(attempt, results, targets, deadline), chosen)):
            if sys.stderr.isatty():
                print(f"{count + 1} of {len(chosen)}", end="\r", file=sys.stderr)

    wanted = ((entry, target) for entry in chosen for target in targets)
    errors = {key: results.errors[key] for key in wanted if key in results.errors}
    failures = [f"{'/'.join(unit)}: {error}" for unit, error in unit_errors.items() if error]
    failures += [f"{entry} on {on}: {error}" for (entry, on), error in errors.items() if error]
    for failure in failures:
        print(failure, end="\n\n")
    report(unit_errors, entries, errors, targets)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
