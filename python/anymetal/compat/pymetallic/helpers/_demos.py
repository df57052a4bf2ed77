"""Demonstrations. Each checks its results, and raises MetalError if they are wrong."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import Size
from .._device import Device
from .._kernel import launch
from .._resources import Buffer, MetalError
from ..kernels import DEMO_KERNELS, IMAGE_PROCESSING_KERNELS
from . import _simulations
from ._matrices import MetalMatrixOperations
from ._pictures import AnimateIt, display_array
from ._stopwatch import StopWatch

_TILE = (16, 16, 1)
_Array = NDArray[Any]


class MetallicDemo:
    """With `out_path` and Pillow, and unless it is quiet, animations are written to that folder."""

    def __init__(self, quiet: bool = False, out_path: str | None = None) -> None:
        self.quiet, self.out_path = quiet, out_path
        self.initialize_metal()
        self.metal_ops = MetalMatrixOperations(self.device)

    def print(self, *args: object, **kwargs: Any) -> None:
        if not self.quiet:
            print(*args, **kwargs)

    def initialize_metal(self) -> None:
        self.device = Device.get_default_device()
        self.print("Using", self.device.name)

    def get_demos(self) -> dict[str, Callable[[], object]]:
        names = (name for name in dir(self) if name.startswith("demo_"))
        return {name.removeprefix("demo_"): getattr(self, name) for name in names}

    def run_complete_demo(self) -> None:
        for name, demo in self.get_demos().items():
            self.print(f"\n{name}")
            demo()

    def demo_device_info(self) -> None:
        for index, device in enumerate(Device.get_all_devices()):
            self.print(f"Device {index}: {device.name}")

    def demo_basic_compute(self) -> None:
        a, b = _random(2, 10_000)

        def add() -> _Array:
            total = self.device.make_buffer(a.nbytes)
            launch(self.device, DEMO_KERNELS, "vector_add", (a.size, 1, 1), (a, b, total))
            return total.to_numpy(np.float32)

        self._compare(f"add {a.size}", add, lambda: a + b)

    def demo_matrix_operations(self) -> None:
        self._compare_products(_random(96, 40), _random(40, 72))
        self.benchmark_vector_operations(500_000)

    def demo_performance_benchmark(self) -> None:
        self.benchmark_matrix_multiply([128, 256, 512, 1024])
        self.benchmark_vector_operations(2_000_000)

    def benchmark_matrix_multiply(self, sizes: Iterable[int]) -> None:
        for size in sizes:
            self._compare_products(*_random(2, size, size))

    def benchmark_vector_operations(self, size: int = 1_000_000) -> None:
        a, b = _random(2, size)
        for name in ("add", "multiply"):
            ours = functools.partial(self.metal_ops.vector_operations, a, b, name)
            self._compare(f"{name} {size}", ours, functools.partial(getattr(np, name), a, b))

    def demo_memory_patterns(self) -> None:
        values = _random(10_000)
        for mode in (Buffer.STORAGE_SHARED, Buffer.STORAGE_MANAGED):
            copy = self.device.make_buffer_from_numpy(values, mode).to_numpy(np.float32)
            self._check(f"storage mode {mode} keeps its data", np.array_equal(copy, values))

    def demo_error_handling(self) -> None:
        for mistake, source in {"bad source": "oops", "a missing kernel": DEMO_KERNELS}.items():
            try:
                self.device.make_library(source).make_function("absent")
            except MetalError as error:
                self.print(f"{mistake} raises MetalError: {error}")
            else:
                raise MetalError(f"{mistake} was accepted")

    def demo_advanced_features(self) -> None:
        """Draws the Mandelbrot set."""
        side = 512
        buffer = self.device.make_buffer(4 * side * side)
        arguments = buffer, np.uint32(side), np.uint32(side), np.uint32(100)
        launch(self.device, DEMO_KERNELS, "mandelbrot", (side, side, 1), arguments, _TILE)
        shares = buffer.to_numpy(np.float32, (side, side))
        area = 7 * np.mean(shares > 0.995)
        self._check(f"the Mandelbrot set's area is about {area:.2f}", 1.5 < area < 1.6)
        if not self.quiet:
            display_array(shares, "Mandelbrot")

    def demo_image_processing(self) -> None:
        width, height, grey = 1024, 768, 0.5
        picture = np.full((height, width, 4), grey, np.float32)
        picture[200:500, 200:800, :3] = 1, 0.25, 0
        buffer = self.device.make_buffer(picture.nbytes)
        arguments = picture, buffer, None, np.uint32(width), np.uint32(height)
        name, grid = "image_processing_pipeline", (width, height, 1)
        launch(self.device, IMAGE_PROCESSING_KERNELS, name, grid, arguments, _TILE)
        result = buffer.to_numpy(np.float32, picture.shape)
        self._animate("image_processing", iter([picture, result]), 1, duration=1000)
        flat, edge = result[100, 100, 0], result[200, 500, 0]
        self._check("edges stand out", abs(flat - (0.7 * grey) ** 0.8) < 1e-3 and edge > 0.99)

    def demo_cellular_automata(
        self,
        width: int = 512,
        height: int = 512,
        steps: int = 200,
        seed_probability: float = 0.05,
        threadgroup: Size = _TILE,
    ) -> _Array:
        """Plays Conway's Life, and returns the last board."""
        start = np.random.default_rng(1234).random((height, width)) < seed_probability
        boards = _simulations.life(self.device, start.astype(np.uint8), threadgroup)
        board = self._animate("cellular", boards, steps, duration=20)
        block = sum(np.roll(board, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1))
        expected = (block == 3) | (block == 4) & (board == 1)
        self._check("cells follow the rules", np.array_equal(next(boards), expected))
        return board

    def demo_fluid_dynamics(
        self,
        width: int = 512,
        height: int = 512,
        steps: int = 100,
        dt: float = 0.1,
        visc: float = 0.0001,
        threadgroup: Size = _TILE,
    ) -> _Array:
        """Stirs dye, and returns the last of it. As in the original, `visc` has no effect."""
        dyes = _simulations.fluid(self.device, width, height, dt, threadgroup)
        dye = self._animate("fluid_dynamics", dyes, steps, duration=20, colorful=True)
        self._check("the dye keeps its range", bool(np.all(abs(dye - 0.5) < 0.501)))
        return dye

    def _animate(self, name: str, states: Iterator[_Array], steps: int, **style: Any) -> _Array:
        animation, watch = AnimateIt(name, out_path=self.out_path, **style), StopWatch()
        for _ in range(steps + 1):
            with watch:
                state = next(states)
            if animation.path and not self.quiet:
                animation.add_frame(state)
        animation.show()
        self.print(watch)
        return state

    def _compare_products(self, a: _Array, b: _Array) -> None:
        what = f"{a.shape} @ {b.shape}"
        self._compare(what, lambda: self.metal_ops.matrix_multiply(a, b), lambda: a @ b)

    def _compare(self, what: str, ours: Callable[[], _Array], numpys: Callable[[], _Array]) -> None:
        ours()  # Compiles.
        with StopWatch() as device:
            result = ours()
        with StopWatch() as host:
            expected = numpys()
        times = f"{1000 * device.elapsed_time:.2f} ms, NumPy {1000 * host.elapsed_time:.2f} ms"
        self._check(f"{what}: {times}", np.allclose(result, expected, rtol=1e-4))

    def _check(self, claim: str, holds: object) -> None:
        if not holds:
            raise MetalError(f"wrong result: {claim}")
        self.print(claim)


def run_comprehensive_example() -> None:
    demo = MetallicDemo()
    demo.demo_device_info()
    demo.demo_matrix_operations()
    demo.demo_performance_benchmark()


def _random(*shape: int) -> _Array:
    return np.random.default_rng(0).random(shape, np.float32)
