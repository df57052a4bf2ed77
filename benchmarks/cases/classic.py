"""Twelve kernels of the kind that every GPU tutorial has."""

import numpy as np
from numpy import float32, int32, uint32
from numpy.random import Generator

from .case import Argument, Array, Case, Tolerance, uniform, zeros

STREAM = 1 << 24
IMAGE = 2048
OPTIONS = 1 << 22
BODIES = 8192
MATVEC_ROWS, MATVEC_COLS = 100_000, 1000
SOFTMAX_ROWS, SOFTMAX_COLS = 4096, 1024
BYTES_PER_THREAD = 64


def _matmul_arguments(rng: Generator, n: int) -> list[Argument]:
    return [uniform(rng, n, n), uniform(rng, n, n), zeros(n, n), uint32(n)]


def _matmul(a: Array, b: Array, *_: Argument) -> Array:
    return a.astype(np.float64) @ b


def _mandelbrot(
    out: Array, width: uint32, left: float32, top: float32, pitch: float32, limit: uint32
) -> Array:
    live = np.arange(out.size)
    cr = left + (live % width).astype(float32) * pitch
    ci = top + (live // width).astype(float32) * pitch
    zr, zi = np.zeros_like(cr), np.zeros_like(ci)
    counts = np.full(out.size, limit, uint32)
    for n in range(limit):
        inside = zr * zr + zi * zi <= 4
        counts[live[~inside]] = n
        live, cr, ci, zr, zi = (v[inside] for v in (live, cr, ci, zr, zi))
        zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
    return counts.reshape(out.shape)


def _normal_cdf(d: Array) -> Array:
    k = 1 / (1 + 0.2316419 * np.abs(d))
    poly = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
    tail = 0.39894228 * np.exp(-0.5 * d * d) * poly
    return np.where(d > 0, 1 - tail, tail)


def _black_scholes(
    spot: Array, strike: Array, years: Array, _out: Array, rate: float32, sigma: float32, _n: uint32
) -> Array:
    s, k, t = (v.astype(np.float64) for v in (spot, strike, years))
    spread = sigma * np.sqrt(t)
    d1 = (np.log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread
    discounted = k * np.exp(-rate * t)
    call = s * _normal_cdf(d1) - discounted * _normal_cdf(d1 - spread)
    return np.stack([call, call + discounted - s])


def _nbody(bodies: Array, out: Array, _count: uint32, softening: float32) -> Array:
    positions = bodies[:, :3].T.astype(np.float64, order="C")
    accelerations = np.zeros(out.shape)
    for i in range(len(bodies)):
        d = positions - positions[:, i, None]
        squared = (d * d).sum(axis=0) + softening
        accelerations[i, :3] = d @ (bodies[:, 3] / (squared * np.sqrt(squared)))
    return accelerations


def _softmax(values: Array, *_: Argument) -> Array:
    e: Array = np.exp(values.astype(np.float64) - values.max(axis=1, keepdims=True))
    e /= e.sum(axis=1, keepdims=True)
    return e


def _conv5x5(image: Array, weights: Array, _out: Array, width: int32, height: int32) -> Array:
    padded = np.pad(image.astype(np.float64), 2, mode="edge")
    total = np.zeros(image.shape)
    for (dy, dx), weight in np.ndenumerate(weights):
        total += weight * padded[dy : dy + height, dx : dx + width]
    return total


CASES: tuple[Case, ...] = (
    Case(
        name="vector_add",
        build=lambda rng: [uniform(rng, STREAM), uniform(rng, STREAM), zeros(STREAM)],
        grid=(STREAM,),
        threadgroup=(256,),
        output=2,
        reference=lambda a, b, _out: a + b,
        tolerance=Tolerance(),
    ),
    Case(
        name="saxpy4",
        build=lambda rng: [
            uniform(rng, STREAM // 4, 4),
            uniform(rng, STREAM // 4, 4),
            float32(1.5),
            uint32(STREAM // 4),
        ],
        grid=(STREAM // 4,),
        threadgroup=(256,),
        output=1,
        reference=lambda x, y, a, _count: a * x + y,
        tolerance=Tolerance(absolute=1e-6),
    ),
    Case(
        name="mandelbrot",
        build=lambda _rng: [
            np.zeros((IMAGE, IMAGE), uint32),
            uint32(IMAGE),
            float32(-2.0),
            float32(-1.5),
            float32(3 / IMAGE),
            uint32(256),
        ],
        grid=(IMAGE, IMAGE),
        threadgroup=(32, 8),
        output=0,
        reference=_mandelbrot,
        # Orbits near the boundary are chaotic, so fusing a multiply-add changes their counts.
        tolerance=Tolerance(outliers=0.005),
    ),
    Case(
        name="black_scholes",
        build=lambda rng: [
            uniform(rng, OPTIONS, low=5, high=30),
            uniform(rng, OPTIONS, low=1, high=100),
            uniform(rng, OPTIONS, low=0.25, high=10),
            zeros(2, OPTIONS),
            float32(0.02),
            float32(0.3),
            uint32(OPTIONS),
        ],
        grid=(OPTIONS,),
        threadgroup=(256,),
        output=3,
        reference=_black_scholes,
        tolerance=Tolerance(relative=1e-4, absolute=1e-4),
    ),
    Case(
        name="nbody",
        build=lambda rng: [
            uniform(rng, BODIES, 4, low=0) * np.array([1, 1, 1, 1 / BODIES], float32),
            zeros(BODIES, 4),
            uint32(BODIES),
            float32(0.01),
        ],
        grid=(BODIES,),
        threadgroup=(256,),
        output=1,
        reference=_nbody,
        tolerance=Tolerance(relative=1e-5, absolute=1e-5),
    ),
    Case(
        name="matmul_naive",
        build=lambda rng: _matmul_arguments(rng, 512),
        grid=(512, 512),
        threadgroup=(16, 16),
        output=2,
        reference=_matmul,
        tolerance=Tolerance(relative=1e-5, absolute=2e-4),
    ),
    Case(
        name="matmul_tiled",
        build=lambda rng: _matmul_arguments(rng, 1024),
        grid=(1024, 1024),
        threadgroup=(16, 16),
        output=2,
        reference=_matmul,
        tolerance=Tolerance(relative=1e-5, absolute=2e-4),
    ),
    Case(
        name="matvec",
        build=lambda rng: [
            uniform(rng, MATVEC_ROWS, MATVEC_COLS),
            uniform(rng, MATVEC_COLS),
            zeros(MATVEC_ROWS),
            uint32(MATVEC_ROWS),
            uint32(MATVEC_COLS),
        ],
        grid=(-(-MATVEC_ROWS // 256) * 256,),
        threadgroup=(256,),
        output=2,
        reference=lambda matrix, x, *_: np.einsum("ij,j", matrix, x, dtype=np.float64),
        tolerance=Tolerance(relative=1e-5, absolute=2e-4),
    ),
    Case(
        name="reduce_tree",
        build=lambda rng: [uniform(rng, STREAM), zeros(STREAM // 256)],
        grid=(STREAM,),
        threadgroup=(256,),
        output=1,
        reference=lambda values, _out: values.reshape(-1, 256).sum(axis=1, dtype=np.float64),
        tolerance=Tolerance(relative=1e-5, absolute=2e-5),
    ),
    Case(
        name="softmax",
        build=lambda rng: [
            uniform(rng, SOFTMAX_ROWS, SOFTMAX_COLS, low=-8, high=8),
            zeros(SOFTMAX_ROWS, SOFTMAX_COLS),
            uint32(SOFTMAX_COLS),
        ],
        grid=(SOFTMAX_ROWS * 32,),
        threadgroup=(32,),
        output=1,
        reference=_softmax,
        tolerance=Tolerance(relative=1e-4),
    ),
    Case(
        name="conv5x5",
        build=lambda rng: [
            uniform(rng, IMAGE, IMAGE),
            uniform(rng, 5, 5),
            zeros(IMAGE, IMAGE),
            int32(IMAGE),
            int32(IMAGE),
        ],
        grid=(IMAGE, IMAGE),
        threadgroup=(32, 8),
        output=2,
        reference=_conv5x5,
        tolerance=Tolerance(absolute=1e-5),
    ),
    Case(
        name="histogram",
        build=lambda rng: [
            rng.integers(0, 256, STREAM, dtype=np.uint8),
            np.zeros(256, uint32),
            uint32(BYTES_PER_THREAD),
        ],
        grid=(STREAM // BYTES_PER_THREAD,),
        threadgroup=(256,),
        output=1,
        reference=lambda values, *_: np.bincount(values, minlength=256),
        tolerance=Tolerance(),
    ),
)
