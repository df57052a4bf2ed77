"""Random structs, laid out by us and by clang for arm64-apple-macos."""

import random
import re
from dataclasses import dataclass, field

import numpy as np

from ..api.helpers import PRELUDE
from .clang import LENGTHS, SCALAR_BYTES, clang

BATCH = 50
"""So many structs share a source, and later ones may use earlier ones."""

NUMBERS = [scalar for scalar in SCALAR_BYTES if scalar != "bool"]
BIT_FIELD_TYPES = ["uchar", "short", "ushort", "int", "uint", "ulong"]
MATRICES = [(scalar, c, r) for scalar in ("half", "float") for c in LENGTHS for r in LENGTHS]
MAX_BYTES = 4096

# Clang has no such types, and the specification gives them the layouts of these arrays.
LIBRARY_TYPES = "\n".join(
    [f"struct packed_{s}{n} {{ {s} all[{n}]; }};" for s in NUMBERS for n in LENGTHS]
    + [f"struct {s}{c}x{r} {{ {s}{r} all[{c}]; }};" for s, c, r in MATRICES]
    + ["struct atomic_int { int value; };", "#define thread"]
    + ["template <class T, ulong N> struct array { T all[N]; };\n"]
)


@dataclass
class Struct:
    name: str
    text: str = ""
    members: list[str] = field(default_factory=list)
    bit_fields: list[str] = field(default_factory=list)
    base: str | None = None
    is_union: bool = False
    most_bytes: int = 64
    """An upper bound on its size."""


def _type(rng, earlier):
    """A type, and an upper bound on the room that it takes."""
    small = [struct for struct in earlier if struct.most_bytes < 700]
    kind = rng.choices(range(7), [5, 8, 2, 1, 2 * bool(small), 0.3, 0.3])[0]
    if kind == 4:
        struct = rng.choice(small)
        return struct.name, struct.most_bytes
    scalar, length = rng.choice(list(SCALAR_BYTES)), rng.choice(LENGTHS)
    names = {
        0: scalar,
        1: f"{scalar}{length}",
        2: f"packed_{rng.choice(NUMBERS)}{length}",
        3: "{}{}x{}".format(*rng.choice(MATRICES)),
        5: "atomic_int",
        # As a template's argument, a long vector would lose the alignment that `clang` gives it.
        6: f"array<{scalar.replace('long', 'int')}{length}, 2>",
    }
    return names[kind], 64


def _member(rng, struct, earlier, name):
    if rng.random() < 0.1 and not struct.is_union:
        type = rng.choice(BIT_FIELD_TYPES)
        if rng.random() < 0.15:
            return f"{type} : {rng.choice([0, 3])};"
        struct.bit_fields.append(name)
        return f"{type} {name} : {rng.randint(1, 8 * SCALAR_BYTES[type])};"
    type, size = _type(rng, earlier)
    count = rng.choice([2, 3]) if rng.random() < 0.15 and size <= 64 else 1
    struct.members.append(name)
    struct.most_bytes += size * count + 64
    declaration = f"{type} {name}" + (f"[{count}]" if count > 1 else "")
    return rng.choices(
        [
            f"{declaration};",
            f"alignas(64) {declaration};",
            f"{declaration} __attribute__((packed));",
            f"{declaration} __attribute__((aligned({2 ** rng.randrange(6)})));",
            f"{declaration} __attribute__((packed, aligned({2 ** rng.randrange(4)})));",
            f"union {{ {declaration}; char also_{name}; }};",
        ],
        [30, 0.5, 1.5, 1.5, 1, 1],
    )[0]


def _struct(rng, name, earlier):
    struct = Struct(name, is_union=rng.random() < 0.06)
    bases = [other for other in earlier if not other.is_union and other.most_bytes < 1200]
    if bases and not struct.is_union and rng.random() < 0.25:
        base = rng.choice(bases)
        struct.base, struct.most_bytes = base.name, base.most_bytes + 64
    count = rng.choices(range(6), [0.3, 2, 4, 4, 2, 1])[0]
    body = [_member(rng, struct, earlier, f"{name}_{index}") for index in range(count)]
    extras = [
        "",
        "int get() const thread { return 1; }",
        f"{name}() thread = default; {name}(int) thread {{}}",
    ]
    body.append(rng.choices(extras, [12, 1, 1])[0])
    attribute = rng.choices(
        ["", "__attribute__((packed))", "alignas(64)", "__attribute__((packed, aligned(4)))"],
        [12, 3, 0.5, 1],
    )[0]
    keyword = "union" if struct.is_union else "struct"
    inherits = f": {struct.base}" if struct.base else ""
    struct.text = f"{keyword} {attribute} {name} {inherits} {{ {' '.join(body)} }};"
    if rng.random() < 0.12:
        struct.text = (
            f"#pragma pack(push, {2 ** rng.randrange(5)})\n{struct.text}\n#pragma pack(pop)"
        )
    return struct


def generate(seed):
    rng, structs = random.Random(seed), []
    for index in range(BATCH):
        structs.append(_struct(rng, f"S{index}", structs))
    return structs


def _declarations(structs):
    return "\n".join(struct.text for struct in structs) + "\n"


def expected(structs):
    """For each struct its size and alignment, and where its base and members start, in bits."""
    uses = "".join(f"char use_{s.name}[sizeof({s.name})];" for s in structs)
    flags = ["--target=arm64-apple-macos", "-fsyntax-only", "-Xclang", "-fdump-record-layouts"]
    dump = clang(LIBRARY_TYPES + _declarations(structs) + uses, *flags)
    records = {
        match[1]: record
        for record in dump.split("*** Dumping AST Record Layout")
        if (match := re.match(r"\s*0 \| \w+ (S\d+)( \(empty\))?\n", record))
    }
    layouts = {}
    for struct in structs:
        record = records[struct.name]
        size, alignment = re.search(r"sizeof=(\d+), dsize=\d+, align=(\d+)", record).groups()
        layout = layouts[struct.name] = {"size": int(size), "alignment": int(alignment)}
        for name in struct.members + struct.bit_fields:
            byte, bit = re.search(rf"(\d+)(?::(\d+)-\d+)? \|.* {name}\b", record).groups()
            layout[name] = 8 * int(byte) + int(bit or 0)
        if struct.base:
            layout["base"] = 8 * int(re.search(r"(\d+) \|   \w+ \w+ \(base\)", record)[1])
    return layouts


def _probes(struct):
    """Expressions for the same figures, given a pointer `p` to zeros."""
    name, object = struct.name, f"((device {struct.name}*)p)"
    probes = {"size": f"sizeof({name})", "alignment": f"alignof({name})"}
    probes |= {m: f"8 * ((device uchar*)&{object}->{m} - p)" for m in struct.members}
    probes |= {m: f"({object}->{m} = -1, take_first_bit(p))" for m in struct.bit_fields}
    if struct.base:
        probes["base"] = f"8 * ((device uchar*)static_cast<device {struct.base}*>({object}) - p)"
    return probes


def measured(device, structs):
    """The layouts as a kernel sees them, and as the host is told them."""
    probes = [(s.name, key, text) for s in structs for key, text in _probes(s).items()]
    stores = "\n".join(f"out[{index}] = {text};" for index, (*_, text) in enumerate(probes))
    takers = "\n".join(f"kernel void take_{s.name}(device {s.name}* all) {{}}" for s in structs)
    library = device.compile(f"""{PRELUDE}{_declarations(structs)}{takers}
        int take_first_bit(device uchar* p) {{
            int byte = 0;
            while (!p[byte]) ++byte;
            int bit = 8 * byte + ctz(p[byte]);
            while (p[byte]) p[byte++] = 0;
            return bit;
        }}
        kernel void measure(device int* out, device uchar* p) {{ {stores} }}""")
    out = np.zeros(len(probes), np.int32)
    library.measure(out, np.zeros(4 * MAX_BYTES, np.uint8), threads=1)
    seen = {struct.name: {} for struct in structs}
    for (name, key, _), value in zip(probes, out.tolist(), strict=True):
        seen[name][key] = value

    told = {}
    for struct in structs:
        dtype = library[f"take_{struct.name}"].parameters[0].dtype
        offsets = {name: 8 * field[1] for name, field in (dtype.fields or {}).items()}
        told[struct.name] = {"size": dtype.itemsize} | {
            name: offsets[name] for name in struct.members if name in offsets
        }
    return seen, told


def findings(device, seed):
    structs = generate(seed)
    right, (seen, told) = expected(structs), measured(device, structs)
    return [
        f"{struct.text}\n  clang {right[name]}\n  kernel {seen[name]}\n  host {told[name]}"
        for struct in structs
        if seen[name := struct.name] != right[name] or not told[name].items() <= right[name].items()
    ]
