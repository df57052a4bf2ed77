"""Random dot products over blocks of packed integers, as quantised kernels make them.

Lanes share blocks of awkward sizes, at any alignment, and the last may lie beyond the buffer.
"""

from random import Random

from .case import Argument, Case

_TYPES = [("uchar", 1), ("char", 1), ("ushort", 2), ("short", 2), ("uint", 4)]
_FIELDS = [
    "q[j]",
    "q[j] & {mask}",
    "q[j] >> {shift}",
    "(q[j] >> {shift}) & {mask}",
    "char((q[j] & 15) | (q[{other}] & 3) << {shift}) - 32",
    "uchar(q[j] + q[{other}])",
    "short(q[j] << {shift})",
    "int(q[j] & 255) - int(q[{other}] >> 8 & 255)",
    "ushort(q[j] * 3 - {mask}) >> {shift}",
]


def _read(random, block, lanes):
    type, size = random.choice(_TYPES)
    count = random.choice([1, 2, 3, 4, 4, 8, 8, 9, 16])
    start = random.choice([0, 0, 2, 4, 16, 1])
    step = random.choice([count * size, count * size, 8, 0])
    field = random.choice(_FIELDS).format(
        mask=random.choice([15, 240, 255, 0xF000, 3]),
        shift=random.choice([1, 2, 4, 7, 8] + [16, 24] * (size == 4)),
        other=random.randrange(count),
    )
    # Each term is exact, and so is a sum of them in one order.
    return f"""{{
        auto q = (device const {type}*)(row + b * {block} + {start} + lane % {lanes} * {step});
        for (int j = 0; j < {count}; j++) sum = sum * 0.5f + float({field});
    }}"""


def blocks(seed):
    random = Random(seed)
    threads = random.choice([32, 32, 64, 128, 48])
    lanes = random.choice([1, 2, 2, 4, 8])
    block = random.choice([16, 18, 20, 34, 64, 144, 210, 17])
    count = random.choice([1, 5, 32 // lanes, 64 // lanes, 70])
    pitch = count * block + random.choice([0, 0, 0, 2, 16, 1])
    rows = 2 * -(-threads // 32)
    spare = random.choice([600, 600, 0, -random.randrange(pitch)])
    reads = " ".join(_read(random, block, lanes) for _ in range(random.randint(1, 3)))
    first = random.choice([f"lane / {lanes}", f"short(lane / {lanes})", f"t / {lanes} % 8"])
    sync = random.choice(["", "", "", "simdgroup_barrier(mem_flags::mem_none);"])
    source = f"""kernel void run(device const uchar* x, device float* y, constant uint& pitch,
        constant int& count, uint t [[thread_index_in_threadgroup]],
        uint group [[threadgroup_position_in_grid]], uint i [[thread_position_in_grid]]) {{
    uint lane = t % 32;
    device const uchar* row = x + ulong(group * {rows // 2} + t / 32) * pitch;
    float sum = 0;
    for (int b = {first}; b < count; b += {32 // lanes}) {{ {reads} {sync} }}
    y[i] = sum;
}}
"""
    arguments = [
        Argument("x", "uchar", rows * pitch + spare, "x"),
        Argument("y", "float", 2 * threads, "y"),
        Argument("pitch", "number", pitch),
        Argument("count", "number", count),
    ]
    return Case(seed, [2 * threads], [threads], "raise", arguments, source)
