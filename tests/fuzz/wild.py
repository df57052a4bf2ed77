"""Random kernels with wild indices, which must touch nothing but their own arguments.

The kernels only move data, and every byte that they are given is below `_FOREIGN`. All the memory
around their buffers is at least that, so a read beyond them shows in the results.
"""

from dataclasses import dataclass
from random import Random

import numpy as np

import anymetal as am

from .case import compile_quietly

_FOREIGN = 0x40
_CANARY = 0xA5
_MARGIN = 4096
BATCH = 25
_BUFFERS = ("a", "b", "c")

_TYPES = [
    "uchar",
    "ushort",
    "uint",
    "uint",
    "uint",
    "ulong",
    "uint2",
    "uint4",
    "packed_uint3",
    "Big",
]
_INDEX_TYPES = ["uint", "uint", "int", "int", "long", "ulong", "short", "uchar"]
_EDGES = [
    0,
    1,
    2,
    3,
    64,
    1000,
    1024,
    4096,
    *(2**bits for bits in (16, 29, 30, 31, 32, 33, 47, 62, 63)),
]
_PRELUDE = """#include <metal_stdlib>
using namespace metal;
struct Big { uint words[9]; };
constant uint table[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
"""
_KERNEL = """kernel void wild{seed}(device uint* a, device uint* b, constant uint* c,
        constant uint& n, constant uint& most, threadgroup uint* sized,
        uint i [[thread_position_in_grid]],
        uint t [[thread_index_in_threadgroup]], uint size [[threads_per_threadgroup]]) {{
    threadgroup uint tile[32];
    uint own[16] = {{}};
    for (uint k = t; k < 32; k += size) tile[k] = sized[k] = k;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    {body}
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (i < most) a[i] = max(tile[i % 32], max(sized[i % 32], own[i % 16]));
}}
"""


@dataclass
class WildCase:
    seed: int
    source: str

    def to_text(self):
        return _PRELUDE + self.source


def generate(seed):
    draw = _Draw(Random(seed))
    body = "\n    ".join(
        draw.statement(["i", "i", "t", "n"]) for _ in range(draw.random.randint(1, 3))
    )
    return with_body(seed, body)


def with_body(seed, body):
    return WildCase(seed, _KERNEL.format(seed=seed, body=body))


def judge(device, cases, bounds="ignore"):
    """For each case None, or how it left its memory."""
    source = _PRELUDE + "".join(case.source for case in cases)
    library = compile_quietly(device, source, bounds=bounds)
    for case in cases:
        try:
            yield _run(device, library[f"wild{case.seed}"], np.random.default_rng(case.seed))
        except am.Error as error:
            yield f"{type(error).__name__}: {error}"


def _run(device, kernel, random):
    before, places, end = [np.full(_MARGIN, _CANARY, np.uint8)], [], _MARGIN
    for _ in _BUFFERS:
        size, gap = 4 * random.choice([1, 3, 16, 61, 64, 1000]), _MARGIN + 4 * random.integers(5)
        before += [random.integers(_FOREIGN, size=size, dtype=np.uint8)]
        before += [np.full(gap, _CANARY, np.uint8)]
        places.append(slice(end, end + size))
        end += size + gap
    before = np.concatenate(before)
    arena = device.array(before)
    buffers = [arena[place].view(np.uint32) for place in places]
    grid = {"threads": random.choice([1, 64, 100, 256]), "group_size": random.choice([16, 64])}
    most = min(len(buffers[0]) // 2, _FOREIGN - 1)
    kernel(*buffers, random.integers(_FOREIGN), most, am.threadgroup(128), **grid)

    after, is_margin = arena.numpy(), before == _CANARY
    if (after[is_margin] != _CANARY).any():
        return f"stray write: at byte {np.flatnonzero(is_margin & (after != _CANARY))[0]}"
    if (after[~is_margin] >= _FOREIGN).any():
        return f"stray read: seen at byte {np.flatnonzero(~is_margin & (after >= _FOREIGN))[0]}"
    return None


class _Draw:
    def __init__(self, random):
        self.random = random

    def number(self):
        value = self.random.choice(_EDGES) + self.random.choice([0, 0, -1, 1, -16, -40])
        value = self.random.choice([value, value, -value]) % 2**64
        return f"{self.random.choice(_INDEX_TYPES)}({value}ul)"

    def index(self, names, depth=2):
        if depth == 0:
            name = self.random.choice(names)
            return self.random.choice([name, name, name, self.number(), f"c[{name}]"])
        x, y = self.index(names, depth - 1), self.index(names, 0)
        forms = [x, x, f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} ^ {self.number()}"]
        forms += [f"{x} + {self.number()}", f"{x} << {self.random.randrange(40)}", f"{x} / {y}"]
        forms += [f"{x} % {y}", f"{y} & 1 ? {x} : {self.number()}", f"min(long({x}), long({y}))"]
        return f"{self.random.choice(_INDEX_TYPES)}({self.random.choice(forms)})"

    def pointer(self, names, type, is_written):
        homes = [("device", "a"), ("device", "b"), ("device", "b"), ("thread", "own")]
        homes += [("threadgroup", "tile"), ("threadgroup", "sized")]
        homes += (
            [] if is_written else [("constant", "c"), ("constant", "table"), ("constant", "&n")]
        )
        space, base = self.random.choice(homes)
        forms = [base] * 4 + [f"{base} + {self.index(names, 1)}"]
        forms += [f"({space} uchar*){base} + {self.index(names, 1)}"]
        if space == "device":
            forms += [f"{self.index(names, 1)} & 1 ? a : b", f"(ulong){base} + {self.index(names)}"]
            forms += [f"ulong({self.index(names)})"]
        return f"(({space} {type}*)({self.random.choice(forms)}))"

    def statement(self, names, depth=2):
        kind = self.random.choice(["move"] * 4 + ["atomic"] + ["loop", "loop", "if"] * (depth > 0))
        if kind == "loop":
            k, step = f"k{depth}", self.random.choice([1, 1, 2, 16])
            type, start = self.random.choice(_INDEX_TYPES), self.index(names, 1)
            head = f"{type} {k} = {start}; for (uint left = n; left > 0; --left, {k} += {step})"
            if self.random.random() < 0.5:
                head = f"for (uint {k} = t % 3; {k} < n; {k} += {step})"
            return f"{{ {head} {self.statement([*names, k, k, k], depth - 1)} }}"
        if kind == "if":
            test = f"{self.random.choice(names)} < {self.index(names, 1)}"
            return f"if ({test}) {self.statement(names, depth - 1)}"
        if kind == "atomic":
            place = f"(device atomic_uint*)b + {self.index(names)}"
            return f"own[1] = atomic_exchange_explicit({place}, n, memory_order_relaxed);"
        type = self.random.choice(_TYPES)
        to, source = self.pointer(names, type, True), self.pointer(names, type, False)
        return f"{to}[{self.index(names)}] = {source}[{self.index(names)}];"
