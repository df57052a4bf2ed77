"""An image filter: draws the edges of a picture, and checks them against NumPy.

python edges.py [PICTURE]
"""

import sys

import numpy as np
from PIL import Image

import anymetal as am

library = am.compile("""
#include <metal_stdlib>
using namespace metal;

kernel void sobel(texture2d<float> picture,
                  texture2d<float, access::write> edges,
                  uint2 pixel [[thread_position_in_grid]])
{
    // The sampler repeats the border, so the loops need no test for it.
    constexpr sampler clamped(coord::pixel, address::clamp_to_edge);
    float2 slope = 0.0f;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            float grey = picture.sample(clamped, float2(pixel) + float2(x, y) + 0.5f).r;
            slope += grey * float2(x * (2 - abs(y)), y * (2 - abs(x)));
        }
    }
    edges.write(saturate(length(slope)), pixel);
}
""")

if len(sys.argv) > 1:
    grey = np.asarray(Image.open(sys.argv[1]).convert("L"))
else:
    grey = np.asarray(Image.effect_mandelbrot((640, 480), (-2.2, -1.2, 1.0, 1.2), 100))

# The kernel sees the bytes of these textures as floats from 0 to 1.
edges = am.texture(np.zeros_like(grey))
library.sobel(am.texture(grey), edges, threads=edges.size)
Image.fromarray(edges.numpy()).save("edges.png")

windows = np.lib.stride_tricks.sliding_window_view(np.pad(grey, 1, mode="edge"), (3, 3))
weights = np.outer([1, 2, 1], [-1, 0, 1])
across, down = (np.einsum("yxij,ij->yx", windows, each) for each in (weights, weights.T))
np.testing.assert_allclose(edges.numpy(), np.minimum(np.hypot(across, down), 255), atol=1)
print("Wrote edges.png")
