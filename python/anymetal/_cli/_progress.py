"""A progress bar for long work."""

import sys
from collections.abc import Iterator, Sequence

_WIDTH = 30


def with_progress(names: Sequence[str]) -> Iterator[str]:
    """Yields each name under a bar, if standard error is a terminal. The bar leaves no trace."""
    for done, name in enumerate(names):
        if sys.stderr.isatty():
            bar = "#" * (_WIDTH * done // len(names))
            print(
                f"\x1b[K[{bar:{_WIDTH}}] {done}/{len(names)} {name[:30]}", end="\r", file=sys.stderr
            )
        yield name
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)
