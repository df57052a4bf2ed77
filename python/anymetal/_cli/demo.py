"""Run four kernels, check and time them, and write the picture that they draw."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import device as open_device
from . import png

WIDTH, HEIGHT = 1280, 720
LEVELS = 256
SPAN = 3.7
SEED = (-0.4, 0.6)
TIMED_RUNS = 5
# NumPy takes seconds over the whole picture, so the two slow checks look at a sample of rows.
CHECKED_ROWS = slice(None, None, 24)

Array = NDArray[Any]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="a device id (default: the default device)")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("anymetal-demo.png"),
        help="where to write the picture (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    device = open_device(options.device)
    print(f"Running Metal kernels on {device.id}: {device.name}\n")
    library = device.load(Path(__file__).with_name("demo.metal"))

    columns, rows = 2 * WIDTH, 2 * HEIGHT
    pitch = SPAN / columns
    corner = (-pitch * columns / 2, -pitch * rows / 2)
    view = {"corner": corner, "seed": SEED, "pitch": pitch, "width": columns}
    levels = device.empty((rows, columns), np.float32)
    counts = device.zeros(LEVELS, np.uint32)
    shares = device.empty(LEVELS, np.float32)
    pixels = device.empty((HEIGHT, WIDTH, 3), np.uint8)

    def count() -> None:
        counts.numpy()[:] = 0
        library.histogram(levels, counts, columns, groups=rows, group_size=LEVELS)

    print(f"{'kernel':<12}{'uses':<38}{'time':>10}   against NumPy")
    results = [
        _step(
            "escape",
            "structs, vectors, a divergent loop",
            lambda: library.escape(levels, view, threads=(columns, rows)),
            lambda: _levels_are_right(levels.numpy(), corner, pitch),
        ),
        _step(
            "histogram",
            "threadgroup memory, atomics",
            count,
            lambda: _counts_are_right(counts.numpy(), levels.numpy()),
        ),
        _step(
            "accumulate",
            "SIMD-group scans, a barrier",
            lambda: library.accumulate(counts, shares, groups=1, group_size=LEVELS),
            lambda: _shares_are_right(shares.numpy(), counts.numpy()),
        ),
        _step(
            "paint",
            "math functions, packed vectors",
            lambda: library.paint(levels, shares, pixels, threads=(WIDTH, HEIGHT)),
            lambda: _pixels_are_right(pixels.numpy(), levels.numpy(), shares.numpy()),
        ),
    ]
    options.output.write_bytes(png.encode(pixels.numpy()))
    print(f"\nWrote {options.output}")
    return 0 if all(results) else 1


def _step(name: str, uses: str, launch: Callable[[], None], check: Callable[[], bool]) -> bool:
    launch()  # The first launch generates the code.
    seconds = min(_seconds(launch) for _ in range(TIMED_RUNS))
    right = check()
    print(f"{name:<12}{uses:<38}{seconds * 1e3:7.3f} ms   {'right' if right else 'WRONG'}")
    return right


def _seconds(launch: Callable[[], None]) -> float:
    start = time.perf_counter()
    launch()
    return time.perf_counter() - start


def _levels_are_right(levels: Array, corner: tuple[float, float], pitch: float) -> bool:
    y, x = np.ogrid[: levels.shape[0], : levels.shape[1]]
    z = complex(*corner) + (x + 1j * y[CHECKED_ROWS]) * pitch
    steps = np.zeros(z.shape)
    for _ in range(LEVELS):
        live = np.abs(z) < 16
        z[live] = z[live] ** 2 + complex(*SEED)
        steps += live
    overshoot = np.log2(np.log2(np.maximum(np.abs(z) ** 2, 256)) / 8)
    expected = np.clip(steps - overshoot, 0, LEVELS - 1)
    close = np.abs(levels[CHECKED_ROWS] - expected) < 0.05
    # Long orbits are chaotic: rounding to float changes some of them.
    return bool(close[expected < 20].all() and close.mean() > 0.95)


def _counts_are_right(counts: Array, levels: Array) -> bool:
    return np.array_equal(counts, np.bincount(levels.astype(int).ravel(), minlength=LEVELS))


def _shares_are_right(shares: Array, counts: Array) -> bool:
    return np.allclose(shares, (np.cumsum(counts) - counts) / counts.sum(), atol=1e-6)


def _pixels_are_right(pixels: Array, levels: Array, shares: Array) -> bool:
    points = levels.reshape(HEIGHT, 2, WIDTH, 2, 1)[CHECKED_ROWS]
    heat = np.interp(points, np.arange(LEVELS), shares) ** 2
    wave = np.cos(2 * np.pi * heat + np.array([1.0, 1.7, 2.9]))
    colours = heat * (0.5 + 0.5 * wave * heat + np.array([-0.1, 0.1, 0.4]) * (1 - heat))
    expected = np.clip(colours.mean(axis=(1, 3)), 0, 1) * 255
    return np.allclose(pixels[CHECKED_ROWS], expected, atol=1)
