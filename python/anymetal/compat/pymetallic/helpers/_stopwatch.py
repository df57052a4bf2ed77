"""Timing."""

import time
from typing import Self


class StopWatch:
    """Adds up the seconds spent in its `with` blocks, and counts them."""

    def __init__(self) -> None:
        self.elapsed_time = 0.0
        self.clicks = 0

    def __enter__(self) -> Self:
        self._start = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self.elapsed_time += time.perf_counter() - self._start
        self.clicks += 1

    def __str__(self) -> str:
        if not self.clicks:
            return "No clicks"
        each = 1000 * self.elapsed_time / self.clicks
        return f"Elapsed {self.elapsed_time:.3f} sec for {self.clicks} steps, {each:.2f} ms each"
