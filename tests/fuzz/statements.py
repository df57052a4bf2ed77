"""Random statements."""

from .expressions import ANY, REGULAR, UNIFORM, observe
from .idioms import Idioms
from .objects import Objects
from .scope import Counters, Exit, Function, LocalArray, OwnedArray, Stray, Table, Variable
from .tree import BLOCK, Node, node, statement
from .values import RECORD, is_float, width

BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);"

# Each has the most iterations that it can make. I is the counter, and {} any uint.
_FOR_LOOPS = [
    (4, "uint I = 0; I < {} % 5u; ++I"),
    (4, "uint I = 0; I < 4u; ++I"),
    (3, "uint I = {} % 4u; I > 0; --I"),
    (5, "uint I = {} & 3u; I < 9u; I += 2"),
    (5, "uint I = 0xfffffffeu; I != 3u; ++I"),
    (5, "uint I = 0x7ffffffeu; I - 0x7ffffffeu < {} % 6u; ++I"),
    (5, "uint I = 16; I > {} % 3u; I >>= 1"),
    (4, "uint I = {} % 64u; I < 100u; I += 32"),
    (36, "uint I = 0; I < min({}, 36u); ++I"),
    (20, "uint I = 0; I < 20u; ++I"),
]
_MAX_REPEATS = 200
_MAX_DEPTH = 4


class Statements(Idioms, Objects):
    """Makes blocks until a budget of statements is spent."""

    def __init__(self, random, types, features):
        super().__init__(random, types, features)
        self.budget = 0

    def block(self, scope, length=None):
        inner = scope.but(depth=scope.depth + 1)
        statements = []
        for _ in range(length or self.random.randint(1, 4)):
            if statements and self.budget <= 0:
                break
            self.budget -= 1
            if self.chance(0.2):
                options = [(6, self.declare_variable), (1, self.declare_pointer)]
                options.append((2 * ("arrays" in self.features), self.declare_array))
                declaration, thing = self.first_of(options, inner)
                inner = inner.plus(thing)
                statements.append(declaration)
            else:
                statements.append(self.statement(inner))
        for thing in inner.things[len(scope.things) :]:
            if isinstance(thing, Variable):
                statements.append(observe(node(thing.type, thing.name)))
            else:
                loaded = self.element_of(inner, thing, ANY, -1)
                statements.append(observe(node(thing.type, f"{thing.type}({{}})", loaded)))
        return Node(BLOCK, statements)

    def statement(self, scope):
        nests = scope.depth < _MAX_DEPTH and self.budget > 0
        together = scope.converged and "barriers" in self.features
        options = [
            (5, self.assign),
            (3, self.observation),
            (4, self.store),
            (2, self.tested_loads),
            (2 * ("loops" in self.features), self.sweep),
            (1, self.run_of_stores),
            (1, self.move_pointer),
            (2, self.atomic),
            (0.5 * scope.in_kernel, self.mark),
            (6 if scope.may_continue is not Exit.NEVER else 1, self.guarded_exit),
            (2 * (scope.repeats <= 30), self.observed_call),
            (4 * nests, self.branch),
            (4 * nests * ("loops" in self.features), self.loop),
            (1 * nests * ("switch" in self.features), self.switch),
            (0.7 * nests * ("calls" in self.features), self.inline_function),
            (0.7 * nests * ("simd" in self.features), self.waterfall),
            (3 * nests * together * min(scope.depth, 3), self.publish),
            (together * min(scope.depth, 3), lambda scope: statement(BARRIER)),
            (1 * together * ("simd" in self.features), self.swap_within_simd_group),
            (2 * together, self.broadcast),
            (6 * together * ("idioms" in self.features) * (scope.repeats <= 25), self.idiom),
            (0.5 * scope.in_kernel * ("atomics" in self.features), self.ticket),
            (5 * ("structs" in self.features), self.use_object),
            (3 * nests * ("references" in self.features), self.with_reference),
            (1 * ("references" in self.features), self.through_stored_pointer),
        ]
        return self.first_of(options, scope)

    def declare_variable(self, scope):
        flavour = self.flavour()
        type = "uint" if flavour is REGULAR else self.random.choice([*self.types, "uint"])
        variable = Variable(self.name("v"), type, flavour)
        return statement(
            f"{type} {variable.name} = {{}};", self.value(scope, type, flavour)
        ), variable

    def declare_array(self, scope):
        stray = self.random.choice(list(Stray)) if "stray" in self.features else Stray.NONE
        array = LocalArray(
            self.name("a"), self.any_type(), self.random.choice([2, 3, 4, 7, 16, 40]), stray
        )
        head = f"{array.type} {array.name}[{array.count}]"
        if self.chance(0.5):
            first = (self.value(scope, array.type, ANY, 0) for _ in range(2))
            return statement(f"{head} = {{ {{}}, {{}} }};", *first), array
        counter = Variable(self.name("i"), "uint", UNIFORM, assignable=False)
        loop = f"for (uint I = 0; I < {array.count}; ++I) {array.name}[I] = {{}};"
        value = self.value(scope.plus(counter).but(repeats=_MAX_REPEATS), array.type, ANY, 1)
        return statement(f"{head};\n{loop.replace('I', counter.name)}", value), array

    def address(self, scope, like):
        """A pointer into one of the tables of the same type and space."""
        tables = [each for each in scope.all(Table, like.type) if each.space == like.space]
        form, operands = "{}", []
        if self.chance(0.5):
            form, operands = "{} ? {} : {}", [self.condition(scope, self.flavour(), 1)]
        for table in self.random.choices(tables, k=1 + len(operands)):
            index = self.index(scope, table.count, may_stray=True)
            operands.append(node(None, f"{table.name} + ({{}})", index))
        return node(None, form, *operands)

    def declare_pointer(self, scope):
        if "stray" not in self.features or not (table := self.pick(scope.all(Table))):
            return None
        pointer = Table(self.name("p"), table.type, table.count, table.space, movable=True)
        form = f"{table.space} const {table.type}* {pointer.name} = {{}};"
        return statement(form, self.address(scope, table)), pointer

    def move_pointer(self, scope):
        if not (pointer := self.pick([each for each in scope.all(Table) if each.movable])):
            return None
        if self.chance(0.5):
            return statement(f"{pointer.name} = {{}};", self.address(scope, pointer))
        step = self.value(scope, "uint", self.flavour(), 0)
        return statement(f"{pointer.name} {self.random.choice('++-')}= {{}} % 40u;", step)

    def observation(self, scope):
        return observe(self.value(scope, self.any_type(), ANY, 3))

    def observed_call(self, scope):
        function = self.pick(scope.all(Function))
        call = function and self.call(scope, function.result, ANY, 1)
        return call and observe(call)

    def assign(self, scope):
        variables = [each for each in scope.all(Variable) if each.assignable]
        variable = self.pick([each for each in variables if each.flavour or scope.converged])
        if not variable:
            return None
        if variable.flavour is REGULAR and self.chance(0.6):
            return statement(f"{variable.name} += {{}};", self.uniform(scope))
        place = node(None, variable.name)
        alike = variable.type, ANY, variable.space
        twins = [each for each in variables if (each.type, each.flavour, each.space) == alike]
        if variable.flavour is ANY and self.chance(0.1):
            form = f"(*({{}} ? &{variable.name} : &{self.pick(twins).name}))"
            place = node(None, form, self.condition(scope, ANY, 1))
        return self.write(scope, place, variable.type, variable.flavour, may_read=True)

    def write(self, scope, place, type, flavour, may_read):
        if (type == RECORD or width(type) > 1) and self.chance(0.35):
            place, type = self.part(scope, place, flavour, type)
        operators = ["="]
        if may_read and type != RECORD:
            operators += ["+=", "-=", "*="] + ["^="] * (not is_float(type))
        form = f"{{}} {self.random.choice(operators)} {{}};"
        return statement(form, place, self.value(scope, type, flavour))

    def writable_arrays(self, scope, kinds):
        return [each for each in scope.all(kinds) if each not in scope.published]

    def store(self, scope):
        arrays = self.writable_arrays(scope, (LocalArray, OwnedArray))
        if not (array := self.pick(arrays)):
            return None
        leaks = array.stray is Stray.WRITES
        if isinstance(array, LocalArray):
            place = node(None, f"{array.name}[{{}}]", self.index(scope, array.count, leaks))
            return self.write(scope, place, array.type, ANY, may_read=not leaks)
        place = self.owned(scope, array)
        if self.chance(0.15):
            alike = (array.type, array.space)
            owned = self.writable_arrays(scope, OwnedArray)
            other = self.pick([each for each in owned if (each.type, each.space) == alike])
            leaks |= other.stray is Stray.WRITES
            operands = self.condition(scope, self.flavour(), 1), place, self.owned(scope, other)
            place = node(None, "(*({} ? &{} : &{}))", *operands)
        return self.write(scope, place, array.type, ANY, may_read=not leaks)

    def run_of_stores(self, scope):
        if not (array := self.pick(self.writable_arrays(scope, OwnedArray))):
            return None
        places = (
            f"{array.names[0]}[{array.index(slot=f'{slot}u')}]" for slot in range(array.slots)
        )
        stores = [
            statement(f"{place} = {{}};", self.value(scope, array.type, ANY, 1)) for place in places
        ]
        return statement("{\n{}}", Node(BLOCK, stores))

    def mark(self, scope):
        """A scatter in which colliding threads all store the same value."""
        return statement("marks[{}] = 7;", self.index(scope, 64, "stray" in self.features))

    def atomic(self, scope):
        if not (counters := self.pick(self.writable_arrays(scope, Counters))):
            return None
        place = self.one_of(scope, counters, "stray" in self.features)
        value = self.value(scope, counters.type, self.flavour(), 1)
        if counters.operation == "raise_to":
            # A dropped exchange reads zero and so succeeds: the loop ends out of bounds too.
            return statement("raise_to(&{}, {});", place, value)
        function = f"atomic_fetch_{counters.operation}_explicit"
        return statement(f"{function}(&{{}}, {{}}, memory_order_relaxed);", place, value)

    def steer(self, scope):
        """A flavour for a condition, and the scope of the code that depends on it."""
        keeps_together = scope.converged and self.chance(
            0.5 if "barriers" in self.features else 0.1
        )
        flavour = UNIFORM if keeps_together else self.flavour()
        return flavour, scope.but(converged=scope.converged and flavour is UNIFORM)

    def exit(self, scope):
        exits = [(scope.return_text, scope.may_return)]
        exits += [("break;", scope.may_break), ("continue;", scope.may_continue)] * 2
        return self.pick([statement(text) for text, rule in exits if scope.allows(rule)])

    def guarded_exit(self, scope):
        flavour, inner = self.steer(scope)
        if not (exit := self.exit(inner)):
            return None
        before = self.block(inner, 1).parts if self.chance(0.5) and self.budget > 0 else []
        # A rare exit leaves threads to run the rest.
        rare = self.value(scope, "uint", flavour, 1)
        condition = (
            node("bool", "({} % 5u == 3)", rare)
            if self.chance(0.6)
            else self.condition(scope, flavour)
        )
        return statement("if ({}) {\n{}}", condition, Node(BLOCK, [*before, exit]))

    def branch(self, scope):
        flavour, inner = self.steer(scope)
        condition = self.condition(scope, flavour)
        if self.chance(0.5):
            return statement("if ({}) {\n{}}", condition, self.block(inner))
        return statement(
            "if ({}) {\n{}} else {\n{}}", condition, self.block(inner), self.block(inner)
        )

    def exit_rule(self, scope):
        """A rule for the exits of a new construct, and the scope that it allows inside."""
        if scope.converged and self.chance(0.7 if "barriers" in self.features else 0.3):
            return Exit.TOGETHER, scope
        return Exit.FREELY, scope.but(converged=False)

    def loop(self, scope):
        flavour, inner = self.steer(scope)
        rule, inner = self.exit_rule(inner)
        repeats, header = self.random.choice(_FOR_LOOPS)
        if scope.repeats * max(repeats, 5) > _MAX_REPEATS:
            return None
        counter = Variable(
            self.name("i"), "uint", UNIFORM if flavour is UNIFORM else REGULAR, False
        )
        inner = inner.plus(counter).but(
            may_break=rule, may_continue=rule, repeats=scope.repeats * repeats
        )
        if self.chance(0.65):
            form = f"for ({header}) {{\n{{}}}}"
            operands = [self.value(scope, "uint", flavour, 1)] * header.count("{}") + [
                self.block(inner)
            ]
        elif self.chance(0.5):
            form = f"for (uint I = 0; I++ < {min(repeats, 5)} && {{}};) {{\n{{}}}}"
            operands = self.condition(inner, flavour), self.block(inner)
        else:
            form = f"{{\nuint I = 0;\ndo {{\n{{}}}} while (++I < {min(repeats, 5)} && {{}});\n}}"
            operands = self.block(inner), self.condition(inner, flavour)
        return statement(form.replace("I", counter.name), *operands)

    def waterfall(self, scope):
        """Serves one value of a key at a time, so lanes leave the loop in turn."""
        if scope.repeats * 4 > _MAX_REPEATS:
            return None
        key = self.name("key")
        inner = scope.but(
            converged=False,
            may_break=Exit.FREELY,
            may_continue=Exit.NEVER,
            repeats=scope.repeats * 4,
        )
        turn = f"if (simd_broadcast_first({key}) == {key}) {{\n{{}}break;\n}}"
        form = f"for (uint {key} = {{}} % 4u;;) {{\n{turn}\n}}"
        return statement(form, self.value(scope, "uint", ANY, 1), self.block(inner))

    def switch(self, scope):
        flavour, inner = self.steer(scope)
        rule, inner = self.exit_rule(inner)
        labels = [
            f"case {label}:" for label in self.random.sample(range(6), self.random.randint(2, 4))
        ]
        if self.chance(0.6):
            labels.insert(self.random.randint(0, len(labels)), "default:")
        arms = "".join(f"{label} {{\n{{}}}}\n" + "break;\n" * self.chance(0.7) for label in labels)
        blocks = [self.block(inner.but(may_break=rule), self.random.randint(1, 2)) for _ in labels]
        return statement(
            f"switch ({{}} % 6u) {{\n{arms}}}", self.value(scope, "uint", flavour), *blocks
        )

    def inline_function(self, scope):
        rule, inner = self.exit_rule(scope)
        inner = inner.but(
            may_break=Exit.NEVER, may_continue=Exit.NEVER, may_return=rule, return_text="return;"
        )
        return statement("[&] {\n{}}();", self.block(inner))

    def publish(self, scope):
        """Lets every thread read an array, between two barriers."""
        arrays = self.writable_arrays(scope, (OwnedArray, Counters))
        array = self.pick([each for each in arrays if _is_within_group(each)])
        if not array:
            return None
        # Only the end of a thread may skip the second barrier.
        may_return = scope.may_return if "result" in scope.return_text else Exit.NEVER
        inner = scope.but(
            published=scope.published | {array},
            may_break=Exit.NEVER,
            may_continue=Exit.NEVER,
            may_return=may_return,
        )
        loaded = node(array.type, f"{array.type}({{}})", self.element_of(inner, array, ANY, 0))
        body = Node(BLOCK, [observe(loaded), *self.block(inner).parts])
        return statement(f"{BARRIER}\n{{\n{{}}}}\n{BARRIER}", Node(None, [body]))

    def broadcast(self, scope):
        """One thread changes a threadgroup variable, which all may read at any other time."""
        shared = [each for each in scope.all(Variable) if each.space == "threadgroup"]
        if not (variable := self.pick([each for each in shared if each.flavour is UNIFORM])):
            return None
        alone = scope.but(converged=False)
        change = self.write(alone, node(None, variable.name), variable.type, ANY, may_read=True)
        writer = self.random.choice([node("uint", "0u"), self.uniform(scope)])
        # The writer is settled before the barrier, since the choice may read the variable.
        lines = ["{", "bool writes = local == {} % live_threads;", BARRIER, "if (writes) {", "{}}"]
        read = observe(node(variable.type, variable.name))
        return statement("\n".join([*lines, BARRIER, "{}}"]), writer, change, read)

    def swap_within_simd_group(self, scope):
        barrier = "simdgroup_barrier(mem_flags::mem_threadgroup);"
        read = f"h += mailbox[local ^ {self.random.randint(1, 31)}u];"
        form = f"mailbox[local] = {{}};\n{barrier}\n{read}\n{barrier}"
        return statement(form, self.value(scope, "uint", ANY, 1))


def _is_within_group(array):
    if array.space == "threadgroup":
        return True
    return isinstance(array, OwnedArray) and array.owner == "member" and array.stray is Stray.NONE
