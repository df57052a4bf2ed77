"""Eight kernels whose accesses or control flow are less regular."""

import numpy as np
from numpy import float32, uint32
from numpy.random import Generator

from .case import Argument, Array, Case, Tolerance, uniform, zeros

MATRIX = 4096
SCANNED = 1 << 22
SORTED = 1 << 20
GROUP = 256
SPARSE_ROWS = 1 << 18
CUBE = 256
POINTS = 1 << 22
KEYS = 1 << 20
IMAGE = 1024


def _sparse_arguments(rng: Generator) -> list[Argument]:
    """From 4 to 60 entries in a row, within 4,096 columns of the diagonal."""
    lengths = rng.integers(4, 61, SPARSE_ROWS)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(uint32)
    rows = np.repeat(np.arange(SPARSE_ROWS), lengths)
    columns = ((rows + rng.integers(-4096, 4097, rows.size)) % SPARSE_ROWS).astype(uint32)
    return [starts, columns, uniform(rng, rows.size), uniform(rng, SPARSE_ROWS), zeros(SPARSE_ROWS)]


def _sparse_matvec(starts: Array, columns: Array, entries: Array, x: Array, _out: Array) -> Array:
    sums: Array = np.add.reduceat(entries.astype(np.float64) * x[columns], starts[:-1])
    return sums


def _stencil(field: Array, _out: Array, _n: uint32, rate: float32) -> Array:
    result = field.astype(np.float64)
    around = sum(np.roll(result, step, axis) for axis in range(3) for step in (-1, 1))
    inside = (slice(1, -1),) * 3
    result[inside] += (rate * (around - 6 * result))[inside]
    return result


def _fft_pass(values: Array, _out: Array, _pairs: uint32, span: uint32) -> Array:
    a, b = values.view(np.complex64).reshape(2, -1, int(span))
    twiddled = b * np.exp(-1j * np.pi * np.arange(int(span)) / span)
    return np.stack([a + twiddled, a - twiddled], axis=1).view(np.float64).reshape(-1, 2)


def _murmur3(keys: Array, _out: Array, seed: uint32) -> Array:
    def rotate(x: Array, count: int) -> Array:
        rotated: Array = x << count | x >> 32 - count
        return rotated

    hashes: Array = np.full(len(keys), seed, uint32)
    for word in keys.T:
        hashes ^= rotate(word * uint32(0xCC9E2D51), 15) * uint32(0x1B873593)
        hashes = rotate(hashes, 13) * uint32(5) + uint32(0xE6546B64)
    hashes ^= uint32(keys[0].nbytes)
    hashes = (hashes ^ hashes >> 16) * uint32(0x85EBCA6B)
    hashes = (hashes ^ hashes >> 13) * uint32(0xC2B2AE35)
    return np.asarray(hashes ^ hashes >> 16)


def _ray_march(out: Array, size: uint32, limit: uint32) -> Array:
    live = np.arange(out.size)
    dx, dy = (live % size + 0.5) / size - 0.5, 0.2 - (live // size + 0.5) / size
    rays = np.stack([dx, dy, np.ones_like(dx)]) / np.sqrt(dx * dx + dy * dy + 1)
    depths = np.zeros(out.size)
    for _ in range(limit):
        x, y, z = depths[live] * rays[:, live] + [[0.3], [2], [0]]
        gap = np.minimum(np.sqrt((x % 2 - 1) ** 2 + (y - 0.5) ** 2 + (z % 2 - 1) ** 2) - 0.5, y)
        live, gap = live[gap >= 0.001], gap[gap >= 0.001]
        depths[live] += gap
        live = live[depths[live] < 40]
    return depths.reshape(out.shape)


CASES: tuple[Case, ...] = (
    Case(
        name="transpose",
        build=lambda rng: [uniform(rng, MATRIX, MATRIX), zeros(MATRIX, MATRIX), uint32(MATRIX)],
        grid=(MATRIX, MATRIX // 4),
        threadgroup=(32, 8),
        output=1,
        reference=lambda matrix, *_: matrix.T,
        tolerance=Tolerance(),
    ),
    Case(
        name="prefix_scan",
        build=lambda rng: [rng.integers(0, 1000, SCANNED, uint32), np.zeros(SCANNED, uint32)],
        grid=(SCANNED,),
        threadgroup=(GROUP,),
        output=1,
        reference=lambda values, _out: values.reshape(-1, GROUP).cumsum(axis=1).ravel(),
        tolerance=Tolerance(),
    ),
    Case(
        name="bitonic_sort",
        build=lambda rng: [uniform(rng, SORTED), zeros(SORTED)],
        grid=(SORTED,),
        threadgroup=(GROUP,),
        output=1,
        reference=lambda values, _out: np.sort(values.reshape(-1, GROUP)).ravel(),
        tolerance=Tolerance(),
    ),
    Case(
        name="sparse_matvec",
        build=_sparse_arguments,
        grid=(SPARSE_ROWS,),
        threadgroup=(GROUP,),
        output=4,
        reference=_sparse_matvec,
        tolerance=Tolerance(absolute=1e-5),
    ),
    Case(
        name="stencil3d",
        build=lambda rng: [
            uniform(rng, CUBE, CUBE, CUBE),
            zeros(CUBE, CUBE, CUBE),
            uint32(CUBE),
            float32(0.1),
        ],
        grid=(CUBE, CUBE, CUBE),
        threadgroup=(32, 4, 2),
        output=1,
        reference=_stencil,
        tolerance=Tolerance(absolute=1e-6),
    ),
    Case(
        name="fft_pass",
        build=lambda rng: [
            uniform(rng, POINTS, 2),
            zeros(POINTS, 2),
            uint32(POINTS // 2),
            uint32(1024),
        ],
        grid=(POINTS // 2,),
        threadgroup=(GROUP,),
        output=1,
        reference=_fft_pass,
        tolerance=Tolerance(absolute=1e-5),
    ),
    Case(
        name="hash_keys",
        build=lambda rng: [
            rng.integers(0, 1 << 32, (KEYS, 16), uint32),
            np.zeros(KEYS, uint32),
            uint32(42),
        ],
        grid=(KEYS,),
        threadgroup=(GROUP,),
        output=1,
        reference=_murmur3,
        tolerance=Tolerance(),
    ),
    Case(
        name="ray_march",
        build=lambda _rng: [zeros(IMAGE, IMAGE), uint32(IMAGE), uint32(128)],
        grid=(IMAGE, IMAGE),
        threadgroup=(32, 8),
        output=0,
        reference=_ray_march,
        # Rounding decides whether a ray that grazes a ball stops there.
        tolerance=Tolerance(absolute=2e-3, outliers=0.001),
    ),
)
