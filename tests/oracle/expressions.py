"""Random vector expressions, run by us and by clang on this machine.

Each is written twice. The texts differ only where the specification departs from clang: Metal has
constructors, its casts convert values, its comparisons give 0 or 1, and its shift counts wrap.
"""

import ctypes
import random
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import anymetal as am

from ..api.helpers import PRELUDE
from .clang import LENGTHS, SCALAR_BYTES, load

BATCH = 50
SLOT = 32
"""The bytes of the longest vector. Each input and result has so many."""

FLOATS = {"half": np.float16, "bfloat": am.bfloat16, "float": np.float32}
INTEGERS = {
    name: np.dtype(f"{'u' if name.startswith('u') else 'i'}{size}").type
    for name, size in SCALAR_BYTES.items()
    if name not in FLOATS and name != "bool"
}
DTYPES = FLOATS | INTEGERS

# Outside OpenCL, clang's vectors have no increment.
STEPS = {"++{0};": "{0} += 1;", "{0}--;": "{0} -= 1;"}

HELPERS = """
template <class V, class T> V add_each(thread V& v, const thread T& s, int n) {
    for (int i = 0; i < n; ++i) v[i] += s;
    return v;
}
template <class V> V clear_first(thread V& v, const thread V& old) { v[0] = 0; return old; }
template <class V> struct Pair { char tag; V first, second; };
template <class T> struct Kind { enum { value = 1 }; };
template <class T> struct Kind<thread T&> { enum { value = 2 }; };
template <class T> struct Kind<const thread T&> { enum { value = 3 }; };
template <class V> V pass(V v) { return v; }
"""

# Without a library, clang leaves this one conversion to us.
CLANG_PRELUDE = """
#define thread
#define device
extern "C" bfloat __truncsfbf2(float x) {
    uint bits = __builtin_bit_cast(uint, x);
    ushort rounded = x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return __builtin_bit_cast(bfloat, rounded);
}
"""
CLANG_FLAGS = [
    "-fwrapv",
    "-fsigned-char",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-Wno-c++11-narrowing",
    "-Xclang=-ffloat16-excess-precision=none",
    "-Xclang=-fbfloat16-excess-precision=none",
]


class Text(NamedTuple):
    metal: str
    clang: str


def both(pattern, *parts, clang=None):
    """Fills a pattern with the parts' Metal, and the same or another one with their C++."""
    parts = [part if isinstance(part, Text) else Text(str(part), str(part)) for part in parts]
    metal = pattern.format(*(part.metal for part in parts))
    return Text(metal, (clang or pattern).format(*(part.clang for part in parts)))


def joined(separator, parts):
    return both(separator.join(["{}"] * len(parts)), *parts)


@dataclass(frozen=True)
class Type:
    scalar: str
    length: int

    def __str__(self):
        return f"{self.scalar}{self.length}"

    @property
    def is_float(self):
        return self.scalar in FLOATS


class Case:
    """Statements that end by setting `result`. Inputs are appended to the batch's `memory`."""

    def __init__(self, rng, memory):
        self.rng, self.memory, self.statements = rng, memory, []
        self.type = Type(rng.choice(list(DTYPES)), rng.choice(LENGTHS))
        self.statements.append(both("{} result = {};", self.type, self.vector(self.type, 3)))

    def numbers(self, type):
        if type.is_float:
            return [self.rng.choice([-1, 1]) * self.rng.randint(2, 120) / 8 for _ in range(4)]
        limits = np.iinfo(INTEGERS[type.scalar])
        wide = [self.rng.randint(limits.min + 1, limits.max) for _ in range(4)]
        return [self.rng.choice([number, number % 70]) for number in wide]

    def literal(self, type):
        number = self.numbers(type)[0]
        suffix = "f" if type.is_float else "ul" if number >= 0 else "l"
        return both("(({})({}))", type.scalar, f"{number}{suffix}")

    def declare(self, pattern, *parts, clang=None):
        """Adds a statement in which `@` is a new name, and gives that name."""
        name = f"v{len(self.statements)}"
        clang = clang and clang.replace("@", name)
        self.statements.append(both(pattern.replace("@", name), *parts, clang=clang))
        return Text(name, name)

    def leaf(self, type):
        """A vector of moderate numbers, from memory or from constants."""
        if self.rng.random() < 0.5:
            offset = len(self.memory)
            self.memory += np.array(self.numbers(type), DTYPES[type.scalar]).tobytes().ljust(SLOT)
            return both("(*(device const {}*)(inputs + {}))", type, offset)
        literals = [self.literal(type) for _ in range(self.rng.randint(1, type.length))]
        qualifier = self.rng.choice(["", "const", "constexpr"])
        return self.declare("{} {} @ = {{{}}};", qualifier, type, joined(", ", literals))

    def variable(self, type, depth):
        return self.declare("{} @ = {};", type, self.vector(type, depth))

    def letters(self, length, count, distinct=False):
        letters = self.rng.choice(["xyzw", "rgba"])[:length]
        return "".join(
            self.rng.sample(letters, count) if distinct else self.rng.choices(letters, k=count)
        )

    def component(self, vector, length):
        index = self.rng.randrange(length)
        return self.rng.choice(
            [
                both("{}.{}", vector, self.letters(length, 1)),
                both("{}[{}]", vector, index),
                both("{}[zero + {}]", vector, index),
            ]
        )

    def scalar(self, type, depth):
        choice = self.rng.random()
        if choice < 0.3 or depth <= 0:
            return self.literal(type)
        if choice < 0.5 and not type.is_float:
            return self.scalar_shift(type, depth)
        whole = Type(type.scalar, self.rng.choice(LENGTHS))
        return self.component(self.vector(whole, depth - 1), whole.length)

    def scalar_shift(self, type, depth):
        operator, count = self.rng.choice(["<<", ">>"]), self.rng.randint(-3, 70)
        value = self.declare("const {} @ = {};", type.scalar, self.scalar(type, depth - 1))
        return self.declare(
            "const {0} @ = {1} {2} {3};",
            *(type.scalar, value, operator, count),
            clang="const {0} @ = {1} {2} ({3} & (sizeof(+{1}) * 8 - 1));",
        )

    def vector(self, type, depth):
        if depth <= 0:
            return self.leaf(type)
        forms = [self.arithmetic] * 3 + [self.assignment] * 3
        forms += [self.unary, self.swizzle, self.constructor, self.braces, self.conversion]
        forms += [self.comparison, self.conditional, self.reference, self.aggregate, self.kind]
        forms += [] if type.is_float else [self.shift, self.reinterpretation]
        return self.rng.choice(forms)(type, depth - 1)

    def operation(self, type, depth):
        """An operator, and a vector or a scalar that may stand on its right."""
        operator = self.rng.choice("+-*/" if type.is_float else "+-*/%&|^")
        right = self.rng.choice([self.vector, self.vector, self.scalar])(type, depth)
        if operator in "/%" and not type.is_float:
            right = both("(({} & 15) + 1)", right)
        elif self.rng.random() < 0.15:
            # A scalar of another type takes the vector's.
            right = self.rng.choice(["3", "300u", "5l"] + ["0.375f"] * type.is_float)
        return operator, right

    def arithmetic(self, type, depth):
        left, (operator, right) = self.vector(type, depth), self.operation(type, depth)
        if operator not in "/%" and self.rng.random() < 0.3:
            left, right = right, left
        return both("({} {} {})", left, operator, right)

    def unary(self, type, depth):
        return both(
            "({}{})", self.rng.choice("+-" if type.is_float else "+-~"), self.vector(type, depth)
        )

    def shift(self, type, depth):
        value, operator = self.vector(type, depth), self.rng.choice(["<<", ">>"])
        count, mask = self.vector(type, depth), 8 * SCALAR_BYTES[type.scalar] - 1
        return both("({} {} {})", value, operator, count, mask, clang="({} {} ({} & {}))")

    def swizzle(self, type, depth):
        whole = Type(type.scalar, self.rng.choice(LENGTHS))
        return both("{}.{}", self.vector(whole, depth), self.letters(whole.length, type.length))

    def constructor(self, type, depth):
        if self.rng.random() < 0.3:
            return both("{}({})", type, self.scalar(type, depth))
        arguments, components = [], []
        while (left := type.length - len(components)) > 0:
            length = self.rng.randint(1, min(left, type.length - 1))
            part = (
                self.scalar(type, depth)
                if length == 1
                else self.variable(Type(type.scalar, length), depth)
            )
            arguments.append(part)
            components += (
                [part] if length == 1 else [both("{}[{}]", part, i) for i in range(length)]
            )
        return both(
            "{0}({1})", type, joined(", ", arguments), joined(", ", components), clang="{0}{{{2}}}"
        )

    def braces(self, type, depth):
        values = joined(
            ", ", [self.scalar(type, depth) for _ in range(self.rng.randint(0, type.length))]
        )
        patterns = [
            "{0} @ = {{{1}}};",
            "{0} @{{{1}}};",
            "auto @ = {0}{{{1}}};",
            "auto @ = [&]() -> {0} {{ return {{{1}}}; }}();",
        ]
        return self.declare(self.rng.choice(patterns), type, values)

    def conversion(self, type, depth):
        source = Type(self.rng.choice(list(DTYPES)), type.length)
        if source.is_float:
            # Neither language says what an integer becomes that cannot hold the value.
            value = self.leaf(source)
            if not type.is_float:
                value = both("({0} * {0} / 2)", value)
        else:
            value = self.vector(source, depth)
            if type.is_float:
                value = both("({} & 1023)", value)
        pattern = self.rng.choice(["{0}({1})", "(({0}){1})", "static_cast<{0}>({1})"])
        # Clang converts between the two small floats only by way of another.
        wide = f"__builtin_convertvector({{1}}, float{type.length})" if source.is_float else "{1}"
        return both(pattern, type, value, clang=f"__builtin_convertvector({wide}, {{0}})")

    def reinterpretation(self, type, depth):
        size = SCALAR_BYTES[type.scalar] * type.length
        sources = [Type(s, n) for s in DTYPES for n in (2, 4) if SCALAR_BYTES[s] * n == size]
        if type.length == 3:
            sources = [Type(s, 4) for s in DTYPES if SCALAR_BYTES[s] == SCALAR_BYTES[type.scalar]]
        source = self.rng.choice(sources)
        value = self.leaf(source) if source.is_float else self.vector(source, depth)
        # Given a swizzle itself, clang would read the bits of the whole vector.
        return both("as_type<{}>({})", type, value, clang="__builtin_bit_cast({}, pass({}))")

    def comparison(self, type, depth):
        compared = Type(self.rng.choice(list(DTYPES)), type.length)

        def truth():
            operator = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
            left, right = (
                self.vector(compared, depth),
                self.rng.choice([self.vector, self.scalar])(compared, 0),
            )
            return both("({} {} {})", left, operator, right)

        pattern = self.rng.choice(["{0}", "{0}", "(!{0})", "({0} && {1})", "({0} || {1})"])
        value = both(pattern, *(truth() for _ in range(pattern.count("{"))))
        return both("{}({})", type, value, clang="__builtin_convertvector(-{1}, {0})")

    def conditional(self, type, depth):
        test = self.rng.choice(["zero", "!zero", "true"])
        return both("({} ? {} : {})", test, self.vector(type, depth), self.vector(type, depth))

    def assignment(self, type, depth):
        whole, count = self.variable(type, depth), self.rng.randint(1, type.length)
        part = Type(type.scalar, count)
        if count == 1:
            target, operator, value = (
                self.component(whole, type.length),
                "+",
                self.scalar(type, depth),
            )
        else:
            swizzle = both("{}.{}", whole, self.letters(type.length, count, distinct=True))
            target = self.rng.choice([swizzle, whole]) if count == type.length else swizzle
            operator, value = self.operation(part, depth)
            if self.rng.random() < 0.3 and operator not in "/%":
                value = both("{}.{}", whole, self.letters(type.length, count))
        pattern = self.rng.choice(["{0} = {2};", "{0} {1}= {2};"] * 2 + [*STEPS])
        self.declare(pattern, target, operator, value, clang=STEPS.get(pattern))
        return whole

    def reference(self, type, depth):
        whole = self.variable(type, depth)
        component = self.component(whole, type.length)
        return self.rng.choice(
            [
                lambda: self.declare(
                    "{} @ = add_each({}, {}, {});", type, whole, component, type.length
                ),
                lambda: self.declare(
                    "{0} @ = clear_first({1}, {1}.{2});",
                    type,
                    whole,
                    self.letters(type.length, type.length),
                ),
                lambda: self.declare("{0} @ = clear_first({1}, {1});", type, whole),
                lambda: self.declare(
                    "const thread auto& old_@ = {2}; {1} = {1} + {1}; {0} @ = {1} - old_@;",
                    type,
                    whole,
                    component,
                ),
            ]
        )()

    def aggregate(self, type, depth):
        def element():
            value = self.scalar(type, depth)
            return self.rng.choice(
                [value, both("{{{}}}", value), both("pass({})", self.vector(type, depth))]
            )

        elements = joined(", ", [element() for _ in range(self.rng.randint(1, 2))])
        if self.rng.random() < 0.5:
            return both(
                "{}[{}]", self.declare("{} @[2] = {{{}}};", type, elements), self.rng.randrange(2)
            )
        pair = self.declare("Pair<{}> @ = {{1, {}}};", type, elements)
        return both("{}.{}", pair, self.rng.choice(["first", "second"]))

    def kind(self, type, depth):
        """Adds a number that says what type an expression has."""
        value = self.vector(type, depth)
        whole = self.declare("{} {} @ = {};", self.rng.choice(["", "const"]), type, value)
        operand = self.rng.choice([whole, both("pass({})", whole)])
        part = both("{}.{}", operand, self.letters(type.length, self.rng.randint(1, 4)))
        return both(
            "({0} + ({1})(Kind<decltype({2})>::value + 4 * sizeof({2})))", whole, type.scalar, part
        )


def _source(cases, side):
    functions = []
    for index, case in enumerate(cases):
        statements = "\n".join(getattr(statement, side) for statement in case.statements)
        functions.append(f"""
        void case{index}(device const uchar* inputs, device uchar* out, int zero) {{
            {statements}
            *(device {case.type}*)out = result;
        }}""")
    calls = "".join(f"case{i}(inputs, out + {i * SLOT}, inputs[0]);" for i in range(len(cases)))
    entry = "kernel" if side == "metal" else 'extern "C"'
    return f"""{HELPERS}{"".join(functions)}
        {entry} void all_cases(device const uchar* inputs, device uchar* out) {{ {calls} }}"""


def _aligned(data):
    room = np.zeros(len(data) + 2 * SLOT, np.uint8)
    array = room[-room.ctypes.data % SLOT :][: len(data) + SLOT]
    array[: len(data)] = np.frombuffer(data, np.uint8)
    return array


def findings(device, seed):
    # The first input is a zero that no compiler can see.
    rng, memory = random.Random(seed), bytearray(SLOT)
    cases = [Case(rng, memory) for _ in range(BATCH)]
    inputs, ours, theirs = (_aligned(data) for data in (memory, *[bytes(SLOT * BATCH)] * 2))

    oracle = load(CLANG_PRELUDE + _source(cases, "clang"), *CLANG_FLAGS)
    oracle.all_cases(*(ctypes.c_void_p(array.ctypes.data) for array in (inputs, theirs)))
    source = f"{PRELUDE}#pragma METAL fp contract(off)\n{_source(cases, 'metal')}"
    with warnings.catch_warnings(action="ignore", category=am.CompileWarning):
        device.compile(source, math="safe").all_cases(inputs, ours, threads=1)

    found = []
    for index, case in enumerate(cases):
        dtype, length = DTYPES[case.type.scalar], case.type.length
        got, right = (out[index * SLOT :][:SLOT].view(dtype)[:length] for out in (ours, theirs))
        # The text of the numbers tells the zeros apart, and takes every NaN for the same.
        if str(got.tolist()) != str(right.tolist()):
            statements = "\n".join(statement.metal for statement in case.statements)
            found.append(f"{statements}\n  clang {right}\n  ours {got}")
    return found
