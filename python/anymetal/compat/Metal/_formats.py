"""The pixel formats that compute kernels can use here."""

from typing import Any, NamedTuple

import numpy as np


class PixelFormat(NamedTuple):
    name: str
    """What follows `MTLPixelFormat`. In lower case, it is anymetal's name too."""
    channels: int
    dtype: np.dtype[Any]

    @property
    def texel_size(self) -> int:
        return self.channels * self.dtype.itemsize


# Each encoding's distance from the number of its family's `Unorm`, and its kind in NumPy.
_ENCODINGS = {
    "Unorm": (0, "u"),
    "Unorm_sRGB": (1, "u"),
    "Snorm": (2, "i"),
    "Uint": (3, "u"),
    "Sint": (4, "i"),
    "Float": (5, "f"),
}
_BYTES = "Unorm Snorm Uint Sint"
_SHORTS = f"{_BYTES} Float"
_WORDS = "Uint Sint Float"
_FAMILIES = (
    ("R", 8, 10, _BYTES),
    ("R", 16, 20, _SHORTS),
    ("R", 32, 50, _WORDS),
    ("RG", 8, 30, _BYTES),
    ("RG", 16, 60, _SHORTS),
    ("RG", 32, 100, _WORDS),
    ("RGBA", 8, 70, f"{_BYTES} Unorm_sRGB"),
    ("RGBA", 16, 110, _SHORTS),
    ("RGBA", 32, 120, _WORDS),
    ("BGRA", 8, 80, "Unorm Unorm_sRGB"),
)

PIXEL_FORMATS = {
    first + distance: PixelFormat(
        f"{channels}{bits}{encoding}", len(channels), np.dtype(f"{kind}{bits // 8}")
    )
    for channels, bits, first, encodings in _FAMILIES
    for encoding, (distance, kind) in _ENCODINGS.items()
    if encoding in encodings.split()
}
"""By the value of `MTLPixelFormat`."""
