"""Showing arrays as pictures. As in the original, nothing happens without Pillow."""

import importlib
import importlib.util
import os
import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _has_pillow() -> bool:
    return importlib.util.find_spec("PIL") is not None


def _image(levels: NDArray[Any]) -> Any:
    pixels = levels.clip(0, 255).astype(np.uint8)
    return importlib.import_module("PIL.Image").fromarray(pixels)


def _stretched(values: NDArray[Any]) -> NDArray[Any]:
    """Scaled to run from 0 to 1."""
    lowest, highest = np.nanmin(values), np.nanmax(values)
    stretched: NDArray[Any] = (values - lowest) / (highest - lowest or 1)
    return stretched


def display_array(array: ArrayLike, title: str | None = None, normalize: bool = True) -> bool:
    """Opens a viewer on a grey, RGB or RGBA picture. Returns whether it could."""
    values = np.asarray(array)
    is_grey = values.ndim == 2
    if not _has_pillow() or not (is_grey or values.shape[2:] in ((3,), (4,))):
        return False
    if is_grey and (normalize or values.dtype != np.uint8):
        values = 255 * _stretched(values.astype(np.float32))
    elif normalize and values.dtype != np.uint8:
        values = 255 * values
    _image(values).show(title)
    return True


class AnimateIt:
    """Collects arrays of values from 0 to 1 as the frames of `out_path`/`name`.gif."""

    def __init__(
        self,
        name: str = "animation",
        mode: str | None = None,
        duration: int = 100,
        seconds: float | None = None,
        loop: bool = False,
        out_path: str | None = None,
        colorful: bool = False,
        normalize: bool = True,
        **kwargs: object,
    ) -> None:
        self.name, self.mode = name, mode
        self.duration, self.seconds, self.loops = duration, seconds, int(not loop)
        self.colorful, self.normalize = colorful, normalize
        self.path = os.path.join(out_path, f"{name}.gif") if out_path else None
        self.save_args = kwargs
        self.frames: list[Any] = []
        self.times: list[float] = []

    def colorize(self, frame: NDArray[Any]) -> NDArray[Any]:
        """A grid of floats as RGB, from pale blue to red. Anything else is left as it is."""
        if frame.ndim != 2 or frame.dtype.kind != "f":
            return frame
        level = (_stretched(frame) if self.normalize else frame).clip(0, 1)[..., None] ** 0.9
        sextant, saturation, value = 3.96 * (1 - level), 0.6 + 0.4 * level, 0.75 + 0.25 * level
        turn = (sextant + np.array([5, 3, 1])) % 6
        colours: NDArray[Any] = value * (1 - saturation * np.minimum(turn, 4 - turn).clip(0, 1))
        return colours.astype(np.float32)

    def add_frame(self, array: NDArray[Any]) -> None:
        if _has_pillow():
            frame = np.clip(array, 0.0, 1.0)
            self.frames.append(_image(255 * (self.colorize(frame) if self.colorful else frame)))
            self.times.append(time.time())

    def save(self) -> str | None:
        """Writes the file and returns its path, if there are frames and a folder."""
        if not (self.frames and self.path):
            return None
        first, *rest = self.frames
        each = int(1000 * self.seconds / len(self.frames)) if self.seconds else self.duration
        settings = {"duration": each, "loop": self.loops, **self.save_args}
        first.save(self.path, save_all=True, append_images=rest, **settings)
        print(f"Saved {self.path}")
        return self.path

    def show(self) -> None:
        """Saves it. No browser is opened."""
        self.save()
