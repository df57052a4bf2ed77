"""Statements aimed at the analyses that remove, hoist and merge bounds guards."""

from .expressions import ANY, REGULAR, UNIFORM, Expressions, observe
from .scope import LocalArray, OwnedArray, Stray, Table
from .tree import BLOCK, Node, node, statement

_RUNS = [(0,), (0,), (0, 1), (0, 1, 2, 3), (-1, 0, 1), (3, 2, 1, 0), (0, 2, 3)]
_COUNTER_TYPES = ["uint"] * 4 + ["int"] * 3 + ["ushort", "uchar", "char", "long", "ulong"]
_NEAR_LIMITS = ["0x7ffffff0u", "0xfffffff0u", "65520u", "240u", "112u"]

# Tests of an index J into N elements. Some let a stray one through.
_TESTS = ["J < N", "J <= N", "J < N - 1", "J >= 0 && J < N", "J > 0 && J <= N", "J + 1 < N"]
_TESTS += ["!(J >= N)", "J != N", "J - 2 < N", "J >= 1 || J == N", "uint(J) < N", "int(J) < N"]

# Indices made of a counter I, its first value S and a base B.
_SWEEPS = ["I", "I + B", "B - I", "I * 2 + B", "B * 4 + I", "I * B", "I - S", "I - S + B"]
_SWEEPS += ["int(I) + int(B) - 3", "ulong(I) + B", "ushort(I + B)", "(I << 2) - 1"]


class Indexing(Expressions):
    def open_array(self, scope):
        """The name and description of an array that may be read anywhere, or None."""
        arrays = scope.all(LocalArray) + [
            each for each in scope.all(OwnedArray) if each in scope.published
        ]
        arrays = scope.all(Table) + [each for each in arrays if each.stray is Stray.READS] * 4
        if "stray" not in self.features or not (array := self.pick(arrays)):
            return None
        return array.names[0] if isinstance(array, OwnedArray) else array.name, array

    def loads_around(self, name, type, index):
        """Neighbouring loads, which invite a wide one."""
        loads = (f"{type}({name}[{index} + {offset}])" for offset in self.random.choice(_RUNS))
        return Node(BLOCK, [observe(node(type, load)) for load in loads])

    def tested_loads(self, scope):
        if not (found := self.open_array(scope)):
            return None
        name, array = found
        index = self.name("j")
        test = self.random.choice([*_TESTS, *["true"] * 6])
        test = node("bool", test.replace("J", index).replace("N", str(array.count)))
        first = self.index(scope, array.count, may_stray=True)
        loads = self.loads_around(name, array.type, index)
        return statement(f"{{\nauto {index} = {{}};\nif ({{}}) {{\n{{}}}}\n}}", first, test, loads)

    def sweep(self, scope):
        """A counted loop whose indices change by the same step in each iteration."""
        if scope.repeats > 5 or not (found := self.open_array(scope)):
            return None
        name, array = found
        type, step = self.random.choice(_COUNTER_TYPES), self.random.choice([1, 1, 1, 2, 3, 4, 32])
        counter, start, end, base, fuel = (self.name(stem) for stem in "ijjjj")
        sign, tests = self.random.choice(
            [("+", ["<", "<", "<=", "!="])] * 2 + [("-", [">", ">=", "!="])]
        )
        origin = self.random.choice(["0u", "0u", "20u", self.random.choice(_NEAR_LIMITS)])
        index = self.random.choice(_SWEEPS)
        index = index.replace("I", counter).replace("B", base).replace("S", start)
        test, length = f"{counter} {self.random.choice(tests)} {end}", self.random.choice([5, 24])
        lines = [
            "{",
            f"uint {base} = {{}};",
            f"{type} {start} = {origin} + {{}} % {self.random.choice([1, 4, 40])}u;",
            f"{type} {end} = {start} {sign} {{}} % {length}u * {self.random.choice([1, step])};",
            # It ends a loop whose counter wraps, in a way that no analysis can count.
            f"uint {fuel} = ~0u;",
            f"for ({type} {counter} = {start}; {test}; {counter} {sign}= {step}) {{",
            f"{{}}if (({fuel} >>= 1) == 0) break;",
            "}",
            "}",
        ]
        flavours = (
            REGULAR,
            self.random.choice([UNIFORM, REGULAR]),
            self.random.choice([UNIFORM, UNIFORM, ANY]),
        )
        operands = (
            self.value(scope, "uint", flavour, self.random.randint(0, 1)) for flavour in flavours
        )
        return statement(
            "\n".join(lines), *operands, self.loads_around(name, array.type, f"({index})")
        )
