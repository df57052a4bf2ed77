"""Where flow is uniform, all threads finish a read of threadgroup memory before one overwrites it.

Every kernel here has a race, which `check` reports, and to which `cpu` and `cuda` give one outcome.
"""

from random import Random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am

from .support import build, random_uints

pytestmark = pytest.mark.only_on("cpu", "cuda")

SIZE = 256
T = np.arange(SIZE)


def run(device, statements, size=SIZE, threads=None, n=3, host_sized=False):
    """The contents of a threadgroup array `slot` before and after some statements."""
    kernel = build(
        device,
        f"""kernel void change(device uint* x, constant uint& n, device uint* changing,
                               {"threadgroup uint* slot," * host_sized}
                               uint t [[thread_position_in_threadgroup]]) {{
            {f"threadgroup uint slot[{size}];" * (not host_sized)}
            slot[t] = x[t];
            BARRIER;
            {statements}
            BARRIER;
            x[t ^ 1] = slot[t ^ 1];
        }}""",
    )
    before = random_uints(threads or size, 1 << 20)
    x, memory = before.copy(), [am.threadgroup(4 * size)] * host_sized
    kernel(x, n, np.uint32([n]), *memory, threads=x.size, group_size=size)
    return before, x


@pytest.mark.parametrize(
    ("size", "distance"), [(2, 1), (32, 16), (64, 32), (128, 64), (256, 32), (512, 128), (1024, 32)]
)
def test_partners_trade_slots(device, size, distance):
    x, out = run(device, f"slot[t] = slot[t ^ {distance}];", size)
    assert_array_equal(out, x[np.arange(size) ^ distance])


def rolled(x, *distances):
    for distance in distances:
        x = np.roll(x, -distance)
    return x


CASES = {
    "distance from the host": ("slot[t] = slot[t ^ (n * 32)];", lambda x: x[T ^ 96]),
    "index from memory": ("slot[t] = slot[slot[t] % 256];", lambda x: x[x % 256]),
    "scatter": ("slot[255 - t] = slot[t];", lambda x: x[::-1]),
    # For one thread these two never overlap, so an optimiser is free to swap them.
    "shift": ("uint v = slot[t < 192 ? t + 64 : t - 192]; slot[t] = v;", lambda x: rolled(x, 64)),
    "wider read": (
        "uint4 v = ((threadgroup uint4*)slot)[63 - t / 4]; slot[t] = v.x + v.w;",
        lambda x: (x[0::4] + x[3::4])[::-1].repeat(4),
    ),
    "narrower write": (
        "uint v = slot[t ^ 128]; ((threadgroup ushort*)slot)[2 * t + 1] = v;",
        lambda x: x & 0xFFFF | x[T ^ 128] << 16,
    ),
    "one writer": (
        "uint v = slot[7]; if (t == 0) slot[7] = 0; BARRIER; slot[t] = v;",
        lambda x: np.full(SIZE, x[7]),
    ),
    # An optimiser would thread the first test into the second, and copy the read into both arms.
    "between like branches": (
        """if (t < 64) changing[0] = 3;
        uint v = slot[t ^ 192];
        if (t < 64) slot[t] = v; else if (t >= 192) slot[t] = v + 1;""",
        lambda x: np.where(T < 64, x[T ^ 192], np.where(T >= 192, x[T ^ 192] + 1, x)),
    ),
    "in two branches": (
        "uint v = 0; if (t >= 100) v = slot[t - 100]; if (t % 2 == 0) slot[t] += v;",
        lambda x: x + np.where((T >= 100) & (T % 2 == 0), np.roll(x, 100), 0),
    ),
    "under a uniform condition": ("if (n > 2) slot[t] = slot[t ^ 64];", lambda x: x[T ^ 64]),
    "under a condition in threadgroup memory": (
        "if (slot[5] != 1 << 21) slot[t] = slot[t ^ 64];",
        lambda x: x[T ^ 64],
    ),
    "scan in place": (
        """for (uint step = 1; step < 256; step *= 2) {
            slot[t] += t >= step ? slot[t - step] : 0;
            BARRIER;
        }""",
        np.cumsum,
    ),
    "in a loop with no barrier": (
        """uint sum = 0;
        for (uint k = 0; k < n; ++k) {
            sum += slot[k * 40];
            if (t == k * 40) slot[t] = 0;
        }
        slot[t] = sum;""",
        lambda x: np.full(SIZE, x[:120:40].sum()),
    ),
    "after a divergent loop in a loop": (
        """uint v = 0;
        for (uint k = 0; k < n; ++k) {
            while (v < (t % 5 + 1) * (k + 1)) v += 1 + (slot[t] >> 31);
            uint first = slot[k * 40];
            if (t == k * 40) slot[t] = 0; else if (t >= 128) slot[t] += first;
        }""",
        lambda x: np.where(T >= 128, x + x[:120:40].sum(), x * ((T % 40 != 0) | (T >= 120))),
    ),
    "from one iteration to the next": (
        """uint v = slot[t];
        for (uint k = 0; k < n; ++k) {
            slot[t] = v;
            BARRIER;
            v = slot[(t + 40) % 256];
        }
        slot[t] = v;""",
        lambda x: rolled(x, 40, 40, 40),
    ),
    "in a loop that only its barrier shows to be uniform": (
        """uint rounds = simd_broadcast_first(changing[0]);
        for (uint k = 0; k < rounds; ++k) {
            slot[t] = slot[(t + 33 * k + 1) % 256];
            BARRIER;
        }""",
        lambda x: rolled(x, 1, 34, 67),
    ),
    "read in a divergent loop": (
        "uint v = 0; for (uint k = t % 4; k <= t; k += 4) v += slot[k]; slot[t] = v;",
        lambda x: x.reshape(-1, 4).cumsum(axis=0).ravel(),
    ),
    "through a stored pointer": (
        """threadgroup uint* halves[2] = {slot + 128, slot};
        slot[t] = halves[t / 128][t % 128];""",
        lambda x: x[T ^ 128],
    ),
    "atomic": (
        """threadgroup atomic_uint* first = (threadgroup atomic_uint*)slot;
        uint v = atomic_load_explicit(first, memory_order_relaxed);
        atomic_fetch_add_explicit(first, 1, memory_order_relaxed);
        BARRIER;
        slot[t] = v;""",
        lambda x: np.full(SIZE, x[0]),
    ),
}


@pytest.mark.parametrize("host_sized", [False, True], ids=["declared", "host-sized"])
@pytest.mark.parametrize("case", CASES)
def test_reads_come_first(device, case, host_sized):
    statements, expected = CASES[case]
    x, out = run(device, statements, host_sized=host_sized)
    assert_array_equal(out, expected(x))


def test_threads_outside_the_grid_or_that_have_returned_are_not_waited_for(device):
    x, out = run(device, "slot[t] = slot[199 - t];", threads=200)
    assert_array_equal(out, x[::-1])
    x, out = run(device, "if (t >= n) return; slot[t] = slot[n - 1 - t];", n=150)
    assert_array_equal(out, np.concatenate([x[149::-1], x[150:]]))


@pytest.mark.parametrize("seed", range(6))
def test_no_overlap_is_taken_for_none(device, seed):
    """Random strides and offsets, which the analysis must not wrongly prove apart."""
    random, size, length = Random(seed), [64, 96, 128][seed % 3], 4096
    t, x, steps = np.arange(size), random_uints(length, 1 << 20), []
    expected = x.copy()
    for _ in range(12):
        stride, step = random.choice([1, 1, 2, 4]), random.choice([0, 1, size, 128, 4 * size])
        owner = random.choice(["t", "t", f"({size - 1} - t)", "(t ^ 1)"])
        # Each iteration reads near what it writes, so that the two may well be the same.
        target = f"t * {stride} + k * {step} + 600"
        offset = random.choice([0, 0, 1, -1, 32, -size, size * stride, step, "n", "n * 32"])
        source = f"{owner} * {stride} + k * {step} + 600 + {offset}"
        rounds = random.choice(["1", "2", "n"])
        loop = f"for (int k = 0; k < {rounds}; ++k)"
        steps.append(f"{loop} {{ slot[{target}] = slot[{source}] + 1; BARRIER; }}")
        for k in range({"1": 1, "2": 2, "n": 3}[rounds]):
            names = {"t": t, "k": k, "n": 3}
            expected[eval(target, names)] = expected[eval(source, names)] + 1
    kernel = build(
        device,
        f"""kernel void shuffle(device uint* x, constant int& n, uint index IN_GROUP) {{
            threadgroup uint slot[{length}];
            int t = index;
            for (int k = t; k < {length}; k += {size}) slot[k] = x[k];
            BARRIER;
            {" ".join(steps)}
            for (int k = t; k < {length}; k += {size}) x[k] = slot[k];
        }}""",
    )
    kernel(x, 3, threads=size, group_size=size)
    assert_array_equal(x, expected)


def test_the_checker_still_reports_the_race(checker):
    with pytest.raises(am.Error, match="data race"):
        run(checker, "slot[t] = slot[t ^ 32];")


def test_a_result_is_read_by_all_before_it_is_overwritten(device):
    kernel = build(
        device,
        """kernel void twice(device uint* x, uint i IN_GROUP, uint lane LANE) {
            threadgroup uint partial[32];
            uint own = x[i], peak = simd_max(own);
            if (lane == 0) partial[i / 32] = peak;
            BARRIER;
            uint total = simd_sum(simd_max(partial[lane]) - own);
            if (lane == 0) partial[i / 32] = total;
            BARRIER;
            x[i] = simd_sum(partial[lane]);
        }""",
    )
    x = random_uints(1024)
    expected = (x.max() - x).sum()
    kernel(x, threads=1024, group_size=1024)
    assert_array_equal(x, np.full(1024, expected))
