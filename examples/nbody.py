"""An animation: two discs of stars collide. The stars stay on the device between steps."""

import numpy as np
from PIL import Image

import anymetal as am

library = am.compile("""
#include <metal_stdlib>
using namespace metal;

struct Star { float2 position; float2 velocity; };

kernel void advance(device const Star* before,
                    device Star* after,
                    constant float& seconds,
                    uint i [[thread_position_in_grid]],
                    uint count [[threads_per_grid]])
{
    Star star = before[i];
    float2 pull = 0.0f;
    for (uint other = 0; other < count; ++other) {
        float2 apart = before[other].position - star.position;
        float closeness = rsqrt(length_squared(apart) + 0.01f);  // Softened, to stay finite.
        pull += apart * closeness * closeness * closeness;
    }
    star.velocity += pull / float(count) * seconds;
    star.position += star.velocity * seconds;
    after[i] = star;
}

kernel void draw(device const Star* stars,
                 device atomic_uint* light,
                 constant int& side,
                 uint i [[thread_position_in_grid]])
{
    int2 pixel = int2(floor((stars[i].position / 5.0f + 0.5f) * float(side)));
    if (all(pixel >= 0) && all(pixel < side)) {
        atomic_fetch_add_explicit(&light[pixel.y * side + pixel.x], 128u, memory_order_relaxed);
    }
}
""")
STARS, FRAMES, STEPS_PER_FRAME, SIDE = 2048, 80, 4, 320

random = np.random.default_rng(0)
angle, radius = random.uniform(0, 2 * np.pi, STARS), 0.5 * np.sqrt(random.random((STARS, 1)))
offset = radius * np.stack([np.cos(angle), np.sin(angle)], axis=1)
disc = np.resize([[1], [-1]], (STARS, 1))

# The kernel's own description of a Star is the array's dtype.
start = np.zeros(STARS, library.advance.parameters[0].dtype)
start["position"] = offset + disc * [1.2, 0.4]
start["velocity"] = offset[:, ::-1] * [-1.9, 1.9] + disc * [-0.25, 0.05]

stars, spare = am.array(start), am.array(start)
frames = []
for _ in range(FRAMES):
    for _ in range(STEPS_PER_FRAME):
        library.advance.submit(stars, spare, 0.025, threads=STARS)  # Launches run in order.
        stars, spare = spare, stars
    light = np.zeros((SIDE, SIDE), np.uint32)
    library.draw(stars, light, SIDE, threads=STARS)
    frames.append(Image.fromarray(np.minimum(light, 255).astype(np.uint8)))
frames[0].save("nbody.gif", save_all=True, append_images=frames[1:], duration=40, loop=0)

# Forces come in opposite pairs, so the mean velocity must not have changed.
np.testing.assert_allclose(
    stars.numpy()["velocity"].mean(axis=0), start["velocity"].mean(axis=0), atol=1e-4
)
print("Wrote nbody.gif")
