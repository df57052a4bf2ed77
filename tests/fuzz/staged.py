"""Random matrix products whose loops stage their factors from a buffer in threadgroup memory.

The buffer may end early, and the threadgroup may write to it before the loop or within it.
"""

from random import Random

from .case import Argument, Case

# The elements of the buffer that each threadgroup has to itself.
_REGION = 4096
_SYNC = "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);"


def _fetch(random, name, count, threads):
    """Loads this thread's share of a step's factors into a local array."""
    share = count // threads
    step = random.choice(
        [f"k * {count}", "k * 16", f"k / 2 * {count}", "cursor", f"k % 3 * {count}"]
    )
    own = random.choice([f"t * {share} + j", f"t + j * {threads}", "t * 2 + j / 2 * 150 + j % 2"])
    start = random.choice([0, 0, 0, 1, 8])
    condition = random.choice(["true", "true", "t < 20", "k != 1", "j + k < 6"])
    return f"""int {name}_own[{share}];
        for (uint j = 0; j < {share}; j++)
            {name}_own[j] = {condition} ? int(own[{start} + {step} + {own}] % 5) - 2 : 0;"""


def _stage(random, name, type, count, threads):
    share = count // threads
    place = random.choice([f"t * {share} + j", f"t + j * {threads}"])
    return f"for (uint j = 0; j < {share}; j++) {name}[{place}] = {type}({name}_own[j]);"


def staged(seed):
    random = Random(seed)
    simds = random.choice([1, 2])
    threads, count = 32 * simds, 256
    stored = random.choice(["uchar", "ushort", "uint"])
    type = random.choice(["half", "half", "bfloat", "float"])
    write = f"own[(t * 7 + {random.randrange(9)}) % {threads} + PLACE * {count}] += t;"
    before, within = random.choice([("", "")] * 4 + [(write, ""), ("", f"{write} {_SYNC}")])
    fetches = " ".join(_fetch(random, name, count, threads) for name in "ab")
    top = [_SYNC, fetches] if before else random.sample([_SYNC, fetches], 2)
    stages = " ".join(_stage(random, name, type, count, threads) for name in "ab")
    layouts = [
        random.choice(["64 * i, 8", "8 * i, 32", "i / 2 * 128 + i % 2 * 8, 16"]) for _ in "ab"
    ]
    flips = [random.choice(["true", "false"]) for _ in "ab"]
    source = f"""kernel void run(device {stored}* x, device float* y, constant uint& steps,
        uint t [[thread_index_in_threadgroup]], uint group [[threadgroup_position_in_grid]],
        uint simd [[simdgroup_index_in_threadgroup]]) {{
    threadgroup {type} a[{count}], b[{count}];
    device {stored}* own = x + group * {_REGION};
    simdgroup_float8x8 sums[16] = {{}};
    {before.replace("PLACE", "0")}
    for (uint k = 0, cursor = 4; k < steps; k++, cursor += 24) {{
        {" ".join(top)}
        {stages}
        {_SYNC}
        {within.replace("PLACE", "(k + 1)")}
        simdgroup_matrix<{type}, 8> as[4], bs[4];
        for (uint i = 0; i < 4; i++) {{
            simdgroup_load(as[i], a + {layouts[0]}, 0, {flips[0]});
            simdgroup_load(bs[i], b + {layouts[1]}, 0, {flips[1]});
        }}
#pragma unroll
        for (uint i = 0; i < 16; i++)
            simdgroup_multiply_accumulate(sums[i], as[i / 4], bs[i % 4], sums[i]);
    }}
#pragma unroll
    for (uint i = 0; i < 16; i++)
        simdgroup_store(sums[i], y + ((group * {simds} + simd) * 16 + i) * 64);
}}
"""
    length = _REGION + (_REGION if before or within else random.choice([_REGION, 700, 301]))
    arguments = [
        Argument("x", stored, length, "x"),
        Argument("y", "float", 2 * simds * 16 * 64, "y"),
        Argument("steps", "number", random.choice([0, 1, 3, 5])),
    ]
    return Case(seed, [2 * threads], [threads], "raise", arguments, source)
