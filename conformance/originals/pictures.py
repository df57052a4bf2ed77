"""What metalcompute's two pictures should show, worked out by NumPy in float64.

Each function takes the pixels' places, from 0 to 1 rightwards and downwards, and gives their red,
green and blue from 0 to 255.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def mandelbrot(x: Floats, y: Floats, limit: int = 4096) -> Floats:
    """Black in the set, and outside it three waves over the smoothed time of escape."""
    c = (2.5 * (x - 0.5) - 0.7 + 2.5j * (0.5 - y)).ravel()
    time = np.full(c.shape, np.inf)
    z, places = c, np.arange(c.size)
    for step in range(1, limit + 1):
        z = z * z + c
        if (gone := abs(z) >= 2).any():
            far = (z[gone] ** 2 + c[gone]) ** 2 + c[gone]
            time[places[gone]] = step + 2 - np.log2(np.log(abs(far)))
            z, c, places = z[~gone], c[~gone], places[~gone]
    outside = time < limit
    colours = np.zeros((time.size, 3))
    colours[outside] = 127.5 * (1 + np.sin(np.outer(time[outside], [13, 17, 19]) * 3.14159 / 256))
    return colours.reshape(*x.shape, 3)


def raymarch(x: Floats, y: Floats, steps: int = 300) -> Floats:
    """A lattice of balls over a floor, coloured by place and dimmed by distance."""
    eye, aim = np.array([1, 1, -2.0]), np.array([0, 0.9, 0])
    ahead = _unit(aim - eye)
    right = _unit(np.cross(ahead, [0, 1, 0]))
    down = np.cross(ahead, right)
    rays = _unit(ahead + (x[..., None] - 0.5) * right + (y[..., None] - 0.5) * down)
    distance = np.zeros((*x.shape, 1))
    for _ in range(steps):
        points = eye + distance * rays
        to_ball = np.sum(((points - aim) % 1 - 0.5) ** 2, -1, keepdims=True) - 0.2**2
        distance += np.minimum(to_ball, points[..., 1:2] + 0.6)
    brightness = np.where(distance > 100, 0, np.minimum(1, 4 / distance))
    colours: Floats = 255 * brightness * ((eye + distance * rays) % 1)
    return colours


def settled(
    draw: Callable[[Floats, Floats], Floats], width: int, height: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """A picture, and which of its pixels stay put when moved by more than float32's rounding.

    The others, on the set's edge or where a ray grazes a ball, have no one right colour.
    """
    y, x = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    picture = draw(x, y)
    nudges = [(2e-6, 0), (-2e-6, 0), (0, 2e-6), (0, -2e-6)]
    change = np.max([abs(draw(x + dx, y + dy) - picture) for dx, dy in nudges], axis=(0, 3))
    return picture, change < 0.5


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths
