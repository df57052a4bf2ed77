"""Compares the front end with clang on a range of random structs and expressions."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anymetal as am

from . import expressions, layouts

KINDS = {"structs": layouts, "expressions": expressions}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=KINDS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--first", type=int, default=0, help="the first batch's seed (default: 0)")
    parser.add_argument("--count", type=int, default=5000, help="how many of each (default: 5000)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    total = 0
    for name in options.kinds:
        kind, count = KINDS[name], 0
        seeds = range(options.first, options.first + -(-options.count // kind.BATCH))
        with ThreadPoolExecutor(options.jobs) as pool:
            results = pool.map(partial(kind.findings, am.device(options.device)), seeds)
            for seed, found in zip(seeds, results, strict=True):
                count += len(found)
                for finding in found:
                    print(f"seed {seed}: {finding}", flush=True)
        print(f"{count} findings in {len(seeds) * kind.BATCH} {name}")
        total += count
    return bool(total)


if __name__ == "__main__":
    sys.exit(main())
