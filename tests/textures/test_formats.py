"""Reading and writing every pixel format."""

import numpy as np
import pytest

import anymetal as am

from ..api.helpers import build
from .reference import FORMATS, Format

SOURCE = """
template <class T, class Wide>
kernel void convert(const device vec<Wide, 4>* colors, device vec<Wide, 4>* seen,
                    texture2d<T, access::read> source, texture2d<T, access::write> target,
                    uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]]) {
    uint i = at.y * size.x + at.x;
    seen[i] = vec<Wide, 4>(source.read(at));
    target.write(vec<T, 4>(colors[i]), at);
}
#define CONVERT(T, Wide) \\
    template [[host_name(#T)]] kernel decltype(convert<T, Wide>) convert<T, Wide>;
CONVERT(float, float) CONVERT(half, float)
CONVERT(int, int) CONVERT(short, int)
CONVERT(uint, uint) CONVERT(ushort, uint)
"""

HEIGHT, WIDTH = 15, 19
WIDE = {"float": np.float32, "int": np.int32, "uint": np.uint32}
NARROW = {"float": ("half", np.float16), "int": ("short", np.int16), "uint": ("ushort", np.uint16)}


def stored_texels(format, rng):
    count = HEIGHT * WIDTH * len(format.places)
    if format.kind == "float":
        values = np.append(rng.normal(0, 100, count - 4), [np.inf, -np.inf, np.nan, 1e-6])
    else:
        least, most = np.iinfo(format.dtype).min, np.iinfo(format.dtype).max
        ends = np.append(least + np.arange(256), most)  # Every value of eight bits.
        values = np.append(ends, rng.integers(least, most, count - ends.size))
    return values.astype(format.dtype).reshape(HEIGHT, WIDTH, -1)


def written_colors(format, rng):
    """The grid is a texel larger than the textures."""
    shape = (HEIGHT + 1, WIDTH + 1, 4)
    if format.component != "float":
        magnitudes = rng.integers(0, 2**32, shape) >> rng.integers(0, 32, shape)
        signs = rng.choice([1, -1 if format.component == "int" else 1], shape)
        return (magnitudes * signs).astype(WIDE[format.component])
    colors = rng.uniform(-1.2, 1.2, shape)
    colors[0, :8] = np.array([np.nan, np.inf, -np.inf, 0, 1, -1, 1e-3, 1000.5])[:, None]
    return colors.astype(np.float32)


def check(device, format, component, narrow=lambda values: values):
    rng = np.random.default_rng(1)
    stored, colors = stored_texels(format, rng), written_colors(format, rng)
    source = device.texture(stored, format.name)
    target = device.texture(np.zeros_like(stored), format.name)
    seen = np.zeros_like(colors)
    build(device, SOURCE)[component](colors, seen, source, target, threads=(WIDTH + 1, HEIGHT + 1))

    beyond = np.pad(stored, [(0, 1), (0, 1), (0, 0)])
    expected = narrow(format.decode(beyond).astype(seen.dtype))
    if format.is_srgb:
        np.testing.assert_allclose(seen, expected, rtol=2e-6)
    else:
        np.testing.assert_array_equal(seen, expected)

    exact = format.encode(narrow(colors[:-1, :-1]))
    if format.kind in ("unorm", "snorm"):
        # Rounded to nearest, from a product that has float's precision.
        slack = np.iinfo(format.dtype).max * 2.0 ** (-20 if format.is_srgb else -24)
        assert np.abs(target.numpy() - exact).max() <= 0.5 + slack
    else:
        np.testing.assert_array_equal(target.numpy(), exact.astype(format.dtype))
    assert source.numpy().tobytes() == stored.tobytes()


@pytest.mark.parametrize("name", FORMATS)
def test_format(device, name):
    check(device, Format(name), Format(name).component)


@pytest.mark.parametrize("name", ["rgba8unorm", "rg16float", "rgba8sint", "r16uint"])
def test_narrow_components(device, name):
    component, dtype = NARROW[Format(name).component]
    check(device, Format(name), component, lambda values: values.astype(dtype))


def test_the_tests_know_every_format(device):
    with pytest.raises(am.ArgumentError, match="unknown pixel format") as error:
        device.texture([0], "rgb8unorm")
    assert sorted(str(error.value).split("one of ")[1].split(", ")) == sorted(FORMATS)
