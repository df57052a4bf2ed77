"""Simulations, each of which yields its first state and then every later one without end."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import Size
from .._device import Device
from .._kernel import launch
from .._resources import Buffer
from ..kernels import FLUID_SIMULATION_KERNELS, GAME_OF_LIFE_KERNELS

_PRESSURE_SWEEPS = 20


def life(device: Device, start: NDArray[np.uint8], group_size: Size) -> Iterator[NDArray[Any]]:
    height, width = start.shape
    board, spare = device.make_buffer_from_numpy(start), device.make_buffer(start.size)
    size = np.array([width, height], np.uint32)
    while True:
        yield board.to_numpy(np.uint8, start.shape).copy()
        arguments = board, spare, size
        launch(device, GAME_OF_LIFE_KERNELS, "life_step", (width, height, 1), arguments, group_size)
        board, spare = spare, board


def fluid(
    device: Device, width: int, height: int, dt: float, group_size: Size
) -> Iterator[NDArray[Any]]:
    """Stripes of dye, stirred about the centre."""
    reach = min(width, height)
    layout = np.dtype([("size", np.uint32, 2), ("dt", np.float32), ("whirl", np.float32, 4)])
    whirl = width / 2, height / 2, reach / 4, reach / 100
    settings = device.make_buffer_from_numpy(np.array([((width, height), dt, whirl)], layout))

    def step(name: str, a: Buffer, b: Buffer | None = None, c: Buffer | None = None) -> None:
        grid = width, height, 1
        launch(device, FLUID_SIMULATION_KERNELS, name, grid, (a, b, c, settings), group_size)

    stripes = (1 + np.sin(np.linspace(0, 8 * np.pi, width, dtype=np.float32))) / 2
    dye = device.make_buffer_from_numpy(np.tile(stripes, height))
    velocity, carried = (device.make_buffer(2 * dye.size) for _ in range(2))
    outflow, pressure, spare = (device.make_buffer(dye.size) for _ in range(3))
    while True:
        yield dye.to_numpy(np.float32, (height, width)).copy()
        step("add_force", velocity)
        step("advect_vel", velocity, carried)
        step("divergence", carried, outflow)
        for _ in range(_PRESSURE_SWEEPS):
            step("jacobi_pressure", pressure, outflow, spare)
            pressure, spare = spare, pressure
        step("subtract_gradient", carried, pressure, velocity)
        moved = device.make_buffer(dye.size)
        step("advect_scalar", dye, velocity, moved)
        dye = moved
