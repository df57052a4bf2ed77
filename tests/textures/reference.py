"""Pixel formats and sampling in NumPy, in double precision, from the specification's rules."""

import itertools
import re

import numpy as np

FORMATS = [
    *(
        f"{channels}{kind}"
        for channels in ("r", "rg", "rgba")
        for kind in (
            *("8unorm", "8snorm", "8uint", "8sint"),
            *("16unorm", "16snorm", "16uint", "16sint", "16float"),
            *("32uint", "32sint", "32float"),
        )
    ),
    *("rgba8unorm_srgb", "bgra8unorm", "bgra8unorm_srgb"),
]

BORDERS = {
    "transparent_black": (0, 0, 0, 0),
    "opaque_black": (0, 0, 0, 1),
    "opaque_white": (1, 1, 1, 1),
}


class Format:
    def __init__(self, name):
        order, bits, self.kind, srgb = re.fullmatch(r"([a-z]+)(\d+)([a-z]+)(_srgb)?", name).groups()
        self.name, self.is_srgb = name, bool(srgb)
        self.places = ["rgba".index(channel) for channel in order]
        letter = {"unorm": "u", "uint": "u", "snorm": "i", "sint": "i", "float": "f"}[self.kind]
        self.dtype = np.dtype(f"{letter}{int(bits) // 8}")
        self.component = {"uint": "uint", "sint": "int"}.get(self.kind, "float")

    def decode(self, stored):
        """The four channels that a kernel sees."""
        values = stored.astype(np.float64)
        if self.kind in ("unorm", "snorm"):
            values = np.maximum(values / np.iinfo(self.dtype).max, -1)
        colors = np.broadcast_to([0.0, 0, 0, 1], (*stored.shape[:-1], 4)).copy()
        colors[..., self.places] = values
        if self.is_srgb:
            rgb = colors[..., :3]
            rgb[:] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return colors

    def encode(self, colors):
        """What is stored for four channels, before rounding to the stored type."""
        colors = colors.astype(np.float64)
        if self.kind in ("unorm", "snorm"):
            colors = np.clip(np.nan_to_num(colors), -(self.kind == "snorm"), 1)
            if self.is_srgb:
                rgb = colors[..., :3]
                rgb[:] = np.where(rgb < 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)
            colors *= np.iinfo(self.dtype).max
        elif self.kind != "float":
            colors = np.clip(colors, np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)
        return colors[..., self.places]


def indices(length, mode, reach):
    """For each index from -reach on, the texel that it stands for, or -1 for the border."""
    texels = np.arange(length)
    if mode == "mirror_clamp_to_edge":
        right = np.pad(texels, (0, reach), "edge")
        return np.concatenate([right[:reach][::-1], right])
    how = {"clamp_to_edge": "edge", "repeat": "wrap", "mirrored_repeat": "symmetric"}.get(mode)
    return np.pad(texels, reach, how) if how else np.pad(texels, reach, constant_values=-1)


def fetch(image, positions, modes, border=BORDERS["transparent_black"]):
    """The texels at integer positions, x first. The image's axes end in y, x and four channels."""
    reach = 64
    found = [
        indices(length, mode, reach)[position + reach]
        for length, mode, position in zip(image.shape[-2::-1], modes, positions.T, strict=True)
    ]
    is_outside = np.any(np.array(found) < 0, axis=0)
    return np.where(is_outside[:, None], border, image[tuple(found[::-1])])


def sample(image, at, filter, modes, border=BORDERS["transparent_black"], offset=0):
    """Samples at pixel coordinates."""
    if filter == "nearest":
        return fetch(image, np.floor(at).astype(int) + offset, modes, border)
    first = np.floor(at - 0.5)
    fraction = at - 0.5 - first
    total = 0
    for corner in itertools.product((0, 1), repeat=at.shape[1]):
        weight = np.where(corner, fraction, 1 - fraction).prod(axis=1)
        total += weight[:, None] * fetch(image, first.astype(int) + corner + offset, modes, border)
    return total


def gather(image, at, modes, channel, offset=0):
    """One channel of the lower left, lower right, upper right and upper left texels."""
    first = np.floor(at - 0.5).astype(int) + offset
    corners = [(0, 1), (1, 1), (1, 0), (0, 0)]
    return np.stack([fetch(image, first + corner, modes)[:, channel] for corner in corners], axis=1)
