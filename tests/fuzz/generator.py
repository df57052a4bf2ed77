"""Draws one kernel: its launch, its memory, its helper functions and its body."""

import itertools
import math
from dataclasses import dataclass
from random import Random

from ..scalars import FLOATS, INTEGERS
from . import prelude, values
from .case import Argument, Case
from .expressions import ANY, REGULAR, UNIFORM, observe
from .scope import Counters, Exit, Function, Object, OwnedArray, Scope, Stray, Table, Variable
from .statements import BARRIER, Statements
from .tree import BLOCK, Declaration, KernelTree, Node, node, statement
from .values import RECORD, VECTORS

# Each kernel gets a random subset, since some faults show only where a feature is absent.
_FEATURES = {
    "loops": 0.85,
    "switch": 0.5,
    "calls": 0.5,
    "arrays": 0.5,
    "stray": 0.7,
    "atomics": 0.4,
    "structs": 0.3,
    "references": 0.4,
    "groups": 0.85,
    "simd": 0.55,
    "barriers": 0.7,
    "idioms": 0.6,
}
_GROUP_SHAPES = [
    *[(size,) for size in (1, 3, 8, 16, 24, 32, 32, 33, 48, 64, 64, 96, 100, 128, 256, 1024)],
    *[(8, 8), (16, 16), (4, 8), (32, 2), (16, 3), (5, 7), (1, 40), (2, 2), (64, 2), (12, 6)],
    *[(4, 4, 4), (8, 4, 2), (3, 5, 2), (2, 1, 17), (16, 2, 3), (1, 1, 1)],
]
_MAX_THREADS = 2500
# Statements to a kernel, and how often each size comes. Compiling takes most of a run's time.
_BUDGETS = {2: 4, 5: 5, 12: 4, 20: 1.5, 30: 0.5}
BATCH = 20
_FINISH = "result[id] = h;"


@dataclass
class RandomKernel:
    """A case in the form that the reducer can change."""

    seed: int
    tree: KernelTree
    threads: list[int]
    group_size: list[int] | None
    arguments: list[Argument]

    def case(self):
        source, names = self.tree.render()
        arguments = [argument for argument in self.arguments if argument.name in names]
        bounds = "ignore" if self.seed // BATCH % 3 == 2 else "raise"
        return Case(self.seed, list(self.threads), self.group_size, bounds, arguments, source)


def generate(seed):
    return _Generator(seed).kernel()


def seed_batches(first, count, size=BATCH):
    """Runs of seeds whose kernels can share a library, and so the front end's cost."""
    runs = itertools.groupby(range(first, first + count), lambda seed: seed // size)
    return [list(seeds) for _, seeds in runs]


class _Generator(Statements):
    def __init__(self, seed):
        random = Random(seed)
        features = {name for name, chance in _FEATURES.items() if random.random() < chance}
        if "groups" not in features:
            features -= {"simd", "barriers"}
        if "barriers" not in features:
            features -= {"idioms"}
        types = ["uint", "int", *random.sample(list(INTEGERS), random.randint(0, 3))]
        types += random.choice([[], [], ["float"], ["float"], ["float", "half"], list(FLOATS)])
        types += random.sample([*VECTORS, RECORD], random.choice([0, 0, 1, 2]))
        super().__init__(random, types, features)

        self.seed = seed
        self.tree.globals += prelude.declarations()
        self.group = (random.randint(1, 33),) if self.chance(0.45) else random.choice(_GROUP_SHAPES)
        self.grid = self.draw_grid()
        self.group_threads = math.prod(self.group)

    def draw_grid(self):
        while True:
            grid = [size * self.random.choice([1, 1, 2, 3, 9]) for size in self.group]
            if self.chance(0.6):
                grid = [
                    size - self.random.randrange(whole)
                    for size, whole in zip(grid, self.group, strict=True)
                ]
            if math.prod(grid) <= _MAX_THREADS:
                return grid

    def kernel(self):
        scope = Scope().plus(*self.positions(), *self.uniforms(), *self.tables())
        scope = scope.plus(*self.functions(scope), *self.owned_arrays(), *self.counters())
        scope = scope.plus(*self.shared_variables())
        if "structs" in self.features:
            scope = scope.plus(*self.define_struct())
        self.idiom_buffers()
        self.buffer("result", "uint", math.prod(self.grid), "device")
        self.buffer("marks", "uchar", 64, "device")
        mailboxes = -(-self.group_threads // 32) * 32
        self.threadgroup_array("mailbox", "uint", mailboxes, "mailbox[k] = k;")
        self.tree.prologue.append(Declaration("h", "uint h = 1;\n"))

        # An idiom needs every thread of the group.
        may_return = Exit.NEVER if "idioms" in self.features else Exit.FREELY
        scope = scope.plus(Variable("h", "uint", assignable=False)).but(
            converged=True, in_kernel=True, may_return=may_return, return_text=f"{_FINISH} return;"
        )
        scope = scope.plus(Variable("total", "uint"))
        self.tree.prologue.append(Declaration("total", "uint total = 0;\n"))
        declarations = []
        for _ in range(self.random.randint(2, 5)):
            declaration, variable = self.declare_variable(scope)
            declarations.append(declaration)
            scope = scope.plus(variable)
        [self.budget] = self.random.choices(list(_BUDGETS), _BUDGETS.values())
        body = self.block(scope, length=10).parts
        if "idioms" in self.features:
            body.insert(self.random.randint(0, len(body)), self.idiom(scope))
        for variable in scope.things[-len(declarations) - 1 :]:
            body.append(observe(node(variable.type, variable.name)))
        body += [observe(node("uint", f"{each.place}.digest()")) for each in scope.all(Object)]
        if "barriers" in self.features:
            body += filter(None, [self.publish(scope)])
        self.tree.body = Node(BLOCK, [*declarations, *body, statement(_FINISH)])

        chosen = "groups" in self.features or self.chance(0.5)
        return RandomKernel(
            self.seed, self.tree, self.grid, list(self.group) if chosen else None, self.arguments
        )

    def define(self, name, value):
        self.tree.prologue.append(Declaration(name, f"const uint {name} = {value};\n"))

    def built_in(self, name, attribute, scalar="uint"):
        """Declares a position or size, and gives its components."""
        rank = len(self.grid)
        self.parameter(name, f"{scalar}{rank if rank > 1 else ''} {name} [[{attribute}]]")
        components = [f"{name}.{axis}" for axis in "xyz"[:rank]] if rank > 1 else [name]
        return components if scalar == "uint" else [f"uint({each})" for each in components]

    def positions(self):
        position = self.built_in("position", "thread_position_in_grid")
        extent = self.built_in("extent", "threads_per_grid")
        self.define("id", _linear(position, self.random.choice([extent, self.grid])))
        regular, uniform = ["id", *position], list(extent)
        if "groups" in self.features:
            scalar = self.random.choice(["uint", "uint", "ushort"])
            regular += self.built_in("in_group", "thread_position_in_threadgroup", scalar)
            size = self.built_in("size", "threads_per_threadgroup", scalar)
            group = self.built_in("group", "threadgroup_position_in_grid")
            self.parameter("local", "uint local [[thread_index_in_threadgroup]]")
            self.define("live_threads", " * ".join(size))
            self.define("group_threads", self.group_threads)
            self.define("group_start", f"({_linear(group, self.group_counts())}) * group_threads")
            self.define("member", "group_start + local")
            regular += ["local", "member"]
            uniform += size + group
        if "simd" in self.features:
            self.parameter("lane", "uint lane [[thread_index_in_simdgroup]]")
            self.parameter("simd_index", "uint simd_index [[simdgroup_index_in_threadgroup]]")
            regular += ["lane", "simd_index"]
        for flavour, names in [(UNIFORM, uniform), (REGULAR, [*regular, position[0], "id"])]:
            yield from (Variable(name, "uint", flavour, assignable=False) for name in names)

    def group_counts(self):
        return [-(-size // whole) for size, whole in zip(self.grid, self.group, strict=True)]

    def uniforms(self):
        """Numbers that the compiler cannot see, some of which make indices wrap."""
        for _ in range(3):
            name = self.name("u")
            near = self.random.randint(1, 40)
            value = self.random.choice(
                [0, 1, near, near, near, self.grid[0], 2**32 - near, 2**31 - near]
            )
            self.parameter(name, f"constant uint& {name}")
            self.arguments.append(Argument(name, "number", value))
            yield Variable(name, "uint", UNIFORM, assignable=False)

    def tables(self):
        threads = math.prod(self.grid)
        for type in ["uint", *self.types, self.any_type()]:
            name, space = self.name("in"), self.random.choice(["device"] * 3 + ["constant"])
            count = self.random.choice(
                [1, 7, 64, threads, threads + 1, max(threads - 1, 1), 4 * threads + 3, 300, 9000]
            )
            self.buffer(name, type, count, f"{space} const")
            yield Table(name, type, count, space)
        name, type, count = self.name("table"), self.scalar_type(), self.random.choice([3, 8, 20])
        entries = ", ".join(values.random_literal(self.random, type) for _ in range(count))
        self.tree.globals.append(Declaration(name, f"constant {type} {name}[] = {{{entries}}};\n"))
        yield Table(name, type, count, "constant")

    def functions(self, outer):
        tables = [table for table in outer.all(Table) if table.space == "device"]
        functions = []
        while "calls" in self.features and tables and len(functions) < 3:
            table = self.random.choice(tables)
            types = tuple(self.any_type() for _ in range(self.random.randint(1, 2)))
            reference = self.random.choice(["uint", self.any_type()])
            function = Function(self.name("f"), self.any_type(), types, reference, table.type)
            parameters = [Variable(self.name("x"), type) for type in types]
            shared, own = Variable("shared", function.reference), Variable("r", function.result)
            scope = Scope(may_return=Exit.FREELY, return_text="return r;", depth=1, repeats=8).plus(
                *functions, *parameters, shared, Table("data", table.type, table.count)
            )
            first = self.value(scope, function.result, ANY, 1)
            self.budget = 4
            body = self.block(scope.plus(own, Variable("h", "uint")))
            signature = ["uint lane"] * ("simd" in self.features)
            signature += [f"thread {shared.type}& shared", f"device const {table.type}* data"]
            signature += [f"{each.type} {each.name}" for each in parameters]
            head = f"{function.result} {function.name}({', '.join(signature)})"
            last = (
                "r.a += h"
                if function.result == RECORD
                else f"r += {function.result}({values.element(function.result)}(h % 16u))"
            )
            form = (
                f"{head} {{\nuint h = 1;\n{function.result} r = {{}};\n{{}}{last};\nreturn r;\n}}\n"
            )
            self.tree.globals.append(Declaration(function.name, node(None, form, first, body)))
            functions.append(function)
        return functions

    def layout(self, owners, slots):
        """A one-to-one index for each owner's slots, and how many elements it spans."""
        owners = -(-owners // 4) * 4
        owner = self.random.choice(
            ["OWNER"] * 5
            + [f"({owners - 1}u - OWNER)", "(OWNER ^ 3u)", f"((OWNER + 5u) % {owners}u)"]
        )
        if slots == 1:
            return owner, owners
        forms = [f"{owner} * {slots}u + SLOT", f"SLOT * {owners}u + {owner}"]
        return self.random.choice(forms), owners * slots

    def owned_array(self, space, owner, owners, types):
        type, slots = self.random.choice(types), self.random.choice([1, 1, 2, 3, 4])
        if space == "threadgroup" and values.size(type) * slots * owners > 8192:
            type, slots = "uint", 1
        layout, count = self.layout(owners, slots)
        stray = Stray.NONE
        if "stray" in self.features and self.chance(0.25):
            stray = Stray.WRITES
            layout = self.random.choice([layout, f"{layout} - 3u", f"int({layout}) - 5"])
            count = max(1, count - self.random.choice([0, 5, count // 2]))
        elif "stray" in self.features and space == "threadgroup":
            stray = Stray.READS
        names = [self.name("out" if space == "device" else "tile")]
        if space == "device" and stray is Stray.NONE and self.chance(0.1):
            names.append(self.name("alias"))
        return OwnedArray(tuple(names), type, count, space, slots, owner, layout, stray)

    def owned_arrays(self):
        numberings = [("id", math.prod(self.grid))]
        if "groups" in self.features:
            numberings.append(("member", math.prod(self.group_counts()) * self.group_threads))
        # Few types, so that pointers into different arrays can meet.
        types = [self.any_type(), self.any_type()]
        for _ in range(3):
            array = self.owned_array("device", *self.random.choice(numberings), types)
            for name in array.names:
                self.buffer(name, array.type, array.count, "device", memory=array.names[0])
            yield array
        for _ in range(2 * ("barriers" in self.features)):
            array = self.owned_array("threadgroup", "local", self.group_threads, types)
            [name], scalar = array.names, values.element(array.type)
            first = "Record()" if scalar == RECORD else f"{array.type}({scalar}(k % 100u))"
            host_sized = array.count * values.size(array.type) % 16 == 0 and self.chance(0.3)
            self.threadgroup_array(
                name, array.type, array.count, f"{name}[k] = {first};", host_sized
            )
            yield array

    def threadgroup_array(self, name, type, count, initialiser, host_sized=False):
        text = f"for (uint k = local; k < {count}; k += live_threads) {initialiser}\n{BARRIER}\n"
        if host_sized:
            self.parameter(name, f"threadgroup {type}* {name}")
            self.arguments.append(Argument(name, "threadgroup", count * values.size(type)))
        else:
            text = f"threadgroup {type} {name}[{count}];\n{text}"
        self.tree.prologue.append(Declaration(name, text))

    def shared_variables(self):
        """Threadgroup scalars, vectors and records. Only a broadcast changes one."""
        for _ in range(2 * ("barriers" in self.features and self.chance(0.6))):
            name, type = self.name("common"), self.random.choice(["uint", self.any_type()])
            self.threadgroup_scalar(name, type, f"{name} = {values.plain_literal(type, 1)};")
            yield Variable(name, type, UNIFORM, assignable=False, space="threadgroup")

    def threadgroup_scalar(self, name, type, initialiser):
        text = f"threadgroup {type} {name};\nif (local == 0) {initialiser}\n{BARRIER}\n"
        self.tree.prologue.append(Declaration(name, text))

    def counters(self):
        spaces = ["device", "device"] + ["threadgroup"] * ("barriers" in self.features)
        for space in spaces * ("atomics" in self.features):
            operation = self.random.choice(
                ["add", "add", "sub", "min", "max", "and", "or", "xor", "raise_to"]
            )
            type = "uint" if operation == "raise_to" else self.random.choice(["int", "uint"])
            name, count = self.name("counters"), self.random.choice([None, None, 1, 4, 37])
            if space == "device":
                sigil = "*" if count else "&"
                self.buffer(name, type, count or 1, space, f"atomic_{type}", sigil=sigil)
            elif count is None:
                first = f"atomic_store_explicit(&{name}, {type}(77), memory_order_relaxed);"
                self.threadgroup_scalar(name, f"atomic_{type}", first)
            else:
                first = f"atomic_store_explicit(&{name}[k], {type}(k * 77u), memory_order_relaxed);"
                self.threadgroup_array(name, f"atomic_{type}", count, first)
            yield Counters(name, type, count, space, operation)


def _linear(position, extent):
    """The linear index of a position, x fastest."""
    text = position[-1]
    for component, size in reversed(list(zip(position[:-1], extent, strict=False))):
        text = f"({text}) * {size} + {component}"
    return text
