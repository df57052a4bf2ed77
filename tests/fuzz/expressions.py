"""Random expressions."""

import itertools

from ..scalars import INTEGERS, NUMBERS
from . import values
from .prelude import SHUFFLES
from .scope import Counters, Flavour, Function, LocalArray, OwnedArray, Stray, Table, Variable
from .tree import node, statement
from .values import RECORD, element, is_float, width

UNIFORM, REGULAR, ANY = Flavour
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]

_INTEGER_FORMS = [
    *(f"{{}} {operator} {{}}" for operator in [*"+++--**&|^^/%", "<<", ">>"]),
    *[
        "-({})",
        "~{}",
        "min({}, {})",
        "max({}, {})",
        "abs({})",
        "popcount({})",
        "clz({})",
        "ctz({})",
    ],
    *["rotate({}, {})", "addsat({}, {})", "subsat({}, {})", "mulhi({}, {})", "reverse_bits({})"],
]
_ARITHMETIC_FORMS = [*(f"{{}} {operator} {{}}" for operator in "++--**/"), "-({})", "{} * {} + {}"]
_FLOAT_FORMS = [
    *_ARITHMETIC_FORMS,
    *["fabs({})", "floor({})", "ceil({})", "rint({})", "trunc({})", "round({})", "sqrt(fabs({}))"],
    # Adding zero settles which of two zeros wins.
    *["fma({}, {}, {})", "fmin({}, {}) + T(0)", "fmax({}, {}) + T(0)"],
]

# Ways to bend an index, where X is an index, U is uniform and C is a small number.
_INDEX_FORMS = [
    *["(X + U)", "(X + U)", "(X + C)", "(X - C)", "(X * C)", "(X * U)", "(U - X)", "(X + X)"],
    *["(X + X * C)", "(X + X * U)", "(X << 1)", "(X >> 1)", "(X / C)", "(X % C)", "(X ^ C)"],
    *["(X | C)", "(X & 31u)", "(X & ~3u)", "(X % U)", "min(X, U)", "max(X, C)", "(X < U ? X : U)"],
    *[
        "uint(clamp(int(X) - int(C), 0, int(C) * 9))",
        "uint(uchar(X + 240u))",
        "uint(char(X + 120u))",
    ],
    *["uint(ushort(X - C))", "uint(short(X + 32760u))", "(X + 0x7ffffff8u)", "(X * 0x80000001u)"],
]
_INDEX_TYPES = [
    *["{}"] * 6,
    *["int({})", "int({})", "int({}) - 3", "ulong({})", "long(int({}))", "ulong({}) + 2"],
    *["ushort({})", "long({}) - 5", "long(int({} + 0x7ffffff8u)) - 0x7ffffff8"],
]


def fold(value):
    """Any value as a uint."""
    if value.kind == RECORD:
        return node("uint", "fold_record({})", value)
    if width(value.kind) == 1:
        return value if value.kind == "uint" else node("uint", "fold({})", value)
    terms = " + ".join(f"fold(v[{index}]) * {2 * index + 1}u" for index in range(width(value.kind)))
    return node("uint", f"[]({value.kind} v) {{ return {terms}; }}({{}})", value)


def observe(value):
    """Mixes a value into the thread's result."""
    return statement("h = h * 31u + {};", fold(value))


class Expressions:
    """Makes expressions of the types and features that one kernel has drawn."""

    def __init__(self, random, types, features):
        self.random = random
        self.types = types
        self.features = features
        self.numbers = itertools.count()

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"

    def chance(self, probability):
        return self.random.random() < probability

    def first_of(self, options, *arguments):
        """Tries weighted makers in random order until one gives something."""
        options = [(weight, maker) for weight, maker in options if weight]
        while True:
            [index] = self.random.choices(range(len(options)), [weight for weight, _ in options])
            if made := options.pop(index)[1](*arguments):
                return made

    def pick(self, candidates):
        """One of them or None, favouring the latest."""
        if not candidates:
            return None
        return self.random.choice(candidates[-3:] if self.chance(0.4) else candidates)

    def any_type(self):
        return self.random.choice(self.types)

    def scalar_type(self):
        return self.random.choice([type for type in self.types if type in NUMBERS])

    def flavour(self):
        return self.random.choices(list(Flavour), [2, 2, 4])[0]

    def value(self, scope, type, flavour=ANY, depth=2):
        if type == "bool":
            return self.condition(scope, flavour, depth)
        if flavour is ANY and self.chance(0.15):
            flavour = self.flavour()
        if flavour is REGULAR and type in INTEGERS:
            index = self.regular(scope, depth)
            return index if type == "uint" else node(type, f"{type}({{}})", index)
        deep, varying = depth > 0, flavour is ANY
        options = [
            (1, self.literal),
            (4 if deep else 9, self.variable),
            (4 * (depth >= 0), self.load),
            ((depth >= 0) * 0.5 * width(type), self.reinterpreted),
            (8 * deep, self.operation),
            (3 * (depth >= 0), self.conversion),
            (1.5 * deep, self.choice),
            (1.5 * deep, self.component),
            (3 * (deep and varying and "simd" in self.features), self.simd),
            (2 * (deep and varying and scope.repeats <= 30), self.call),
        ]
        return self.first_of(options, scope, type, flavour, depth - 1)

    def several(self, scope, type, form, flavour, depth):
        """A form whose holes all have its own type."""
        operands = (self.value(scope, type, flavour, depth) for _ in range(form.count("{}")))
        return node(type, f"{type}({form.replace('T(', f'{type}(')})", *operands)

    def literal(self, scope, type, flavour, depth):
        if type == RECORD:
            members = ["uint", "short", "short", "float", "uchar", "long"]
            members = (self.value(scope, member, flavour, depth - 1) for member in members)
            return node(type, "(Record{ {}, { {}, {} }, {}, { {}, 1, 2, 3 }, {} })", *members)
        scalars = [values.random_literal(self.random, element(type)) for _ in range(width(type))]
        return node(type, scalars[0] if width(type) == 1 else f"{type}({', '.join(scalars)})")

    def variable(self, scope, type, flavour, depth):
        found = self.pick([each for each in scope.all(Variable, type) if each.flavour <= flavour])
        return found and node(type, found.name)

    def operation(self, scope, type, flavour, depth):
        if type == RECORD:
            return None
        if width(type) > 1 and self.chance(0.3):
            swizzle = "".join(self.random.choices("xyzw"[: width(type)], k=width(type)))
            form = self.random.choice([f"{{}}.{swizzle}", "select({}, {}, {} < {})"])
        elif type == "bfloat":
            form = self.random.choice(_ARITHMETIC_FORMS)
        else:
            form = self.random.choice(_FLOAT_FORMS if is_float(type) else _INTEGER_FORMS)
        return self.several(scope, type, form, flavour, depth)

    def conversion(self, scope, type, flavour, depth):
        if type == RECORD:
            return None
        if width(type) > 1 and self.chance(0.6):
            scalars = [self.value(scope, element(type), flavour, depth) for _ in range(width(type))]
            return node(type, f"{type}({', '.join(['{}'] * width(type))})", *scalars)
        sources = [each for each in self.types if width(each) == width(type) and each != RECORD]
        source = self.random.choice(sources + ["bool"] * (width(type) == 1) or [type])
        return node(type, f"{type}({{}})", self.value(scope, source, flavour, depth))

    def choice(self, scope, type, flavour, depth):
        operands = [self.value(scope, each, flavour, depth) for each in ("bool", type, type)]
        return node(type, f"({{}} ? {type}({{}}) : {type}({{}}))", *operands)

    def component(self, scope, type, flavour, depth):
        whole = self.pick([each for each in self.types if each == RECORD or width(each) > 1])
        if not whole or width(type) > 1 or type == RECORD:
            return None
        part = self.part(scope, self.value(scope, whole, flavour, depth), flavour)[0]
        return node(type, f"{type}({{}})", part)

    def part(self, scope, whole, flavour=ANY, type=None):
        """A scalar within a vector or record, and its type."""
        type = type or whole.kind
        if type == RECORD:
            form, scalar = self.random.choice(
                [
                    (".a", "uint"),
                    (".b[{} % 2u]", "short"),
                    (".c", "float"),
                    (".d[{} & 3u]", "uchar"),
                    (".e", "long"),
                ]
            )
        else:
            named = "." + self.random.choice("xyzw"[: width(type)])
            form, scalar = self.random.choice([named, f"[{{}} % {width(type)}u]"]), element(type)
        index = [self.value(scope, "uint", flavour, 0)] * form.count("{}")
        return node(None, "{}" + form, whole, *index), scalar

    def condition(self, scope, flavour=ANY, depth=2):
        def inner():
            return self.condition(scope, min(flavour, self.flavour()), depth - 1)

        comparison = self.random.choice(COMPARISONS)
        roll = self.random.random()
        if roll < 0.25 and depth > 0:
            form = self.random.choice(["({} && {})", "({} || {})", "!({} && {})", "({} != {})"])
            return node("bool", form, inner(), inner())
        if roll < 0.4 and depth > 0 and flavour is ANY and "simd" in self.features:
            form = self.random.choice(
                [
                    "simd_any({})",
                    "simd_all({})",
                    "quad_any({})",
                    "quad_all({})",
                    "(simd_is_first() || {})",
                    "({} && !quad_is_first())",
                ]
            )
            return node("bool", form, inner())
        if roll < 0.7:
            # Unlike most comparisons of random values, these go both ways.
            form = self.random.choice(
                ["({} % 3u != 0)", "(({} & 1u) == 0)", "({} % 7u < 3)", "({} % 50u < 33)"]
            )
            return node("bool", form, self.value(scope, "uint", flavour, depth - 1))
        if flavour is REGULAR:
            cast = self.random.choice(["uint", "int"])
            operands = self.regular(scope, depth - 1), self.uniform(scope)
            return node("bool", f"({cast}({{}}) {comparison} {cast}({{}}))", *operands)
        type = self.scalar_type()
        operands = (self.value(scope, type, flavour, depth - 1) for _ in range(2))
        return node("bool", f"({{}} {comparison} {{}})", *operands)

    def uniform(self, scope):
        return self.value(scope, "uint", UNIFORM, -1 if self.chance(0.8) else 1)

    def regular(self, scope, depth):
        """A uint of the kind that a vectoriser tries to see through."""
        if depth <= 0 or self.chance(0.25):
            found = [each for each in scope.all(Variable, "uint") if each.flavour is REGULAR]
            return node("uint", self.pick(found).name) if found else self.uniform(scope)
        template, children = "", []
        for letter in self.random.choice(_INDEX_FORMS):
            if letter in "XU":
                children.append(
                    self.regular(scope, depth - 1) if letter == "X" else self.uniform(scope)
                )
            small = f"{self.random.choice([1, 2, 2, 3, 4, 4, 5, 8, 16, 33])}u"
            template += {"X": "{}", "U": "{}", "C": small}.get(letter, letter)
        return node("uint", template, *children)

    def raw_index(self, scope, flavour, depth):
        flavour = min(flavour, self.random.choices(list(Flavour), [2, 6, 2])[0])
        return self.value(scope, "uint", flavour, 2 if flavour is REGULAR else depth)

    def index(self, scope, count, may_stray, flavour=ANY, depth=0):
        """An index into `count` elements."""
        raw = self.raw_index(scope, flavour, depth)
        if may_stray and self.chance(0.7):
            near = f"{{}} % {count + 4}u"
            return node(
                None, self.random.choice([*_INDEX_TYPES, *[near, f"int({near}) - 2"] * 2]), raw
            )
        forms = [
            f"{{}} % {count}u",
            f"min({{}}, {count - 1}u)",
            f"clamp(int({{}}), 0, {count - 1})",
        ]
        return node(None, self.random.choice(forms), raw)

    def owned(self, scope, array):
        """One of the thread's own elements."""
        slot = self.raw_index(scope, self.flavour(), -1)
        index = array.index(slot=f"({{}} % {array.slots}u)")
        index = node(None, index, *[slot] * index.count("{}"))
        return node(None, f"{self.random.choice(array.names)}[{{}}]", index)

    def load(self, scope, type, flavour, depth):
        kinds = Table if flavour is not ANY else (Table, LocalArray, OwnedArray, Counters)
        arrays = [each for each in scope.all(kinds) if self.is_readable(scope, each, flavour)]
        published = [each for each in arrays if each in scope.published]
        if published and self.chance(0.6):
            arrays = published
        elif type == RECORD or width(type) > 1 or self.chance(0.5):
            arrays = [each for each in arrays if each.type == type]
        if not arrays:
            return None
        array = self.random.choice(arrays)
        loaded = node(array.type, "{}", self.element_of(scope, array, flavour, depth))
        if width(array.type) > 1:
            loaded.parts = [f"{array.type}(", *loaded.parts, ")"]
        if array.type == type:
            return loaded
        if type == RECORD:
            return None
        return node(type, f"{type}({element(type)}({{}}))", fold(loaded))

    def is_readable(self, scope, array, flavour):
        match array:
            case Table():
                return flavour is ANY or not array.movable
            case OwnedArray():
                return array in scope.published or array.stray is not Stray.WRITES
            case Counters():
                return array in scope.published
        return True

    def element_of(self, scope, array, flavour, depth):
        def anywhere(name, may_stray):
            return node(
                None, f"{name}[{{}}]", self.index(scope, array.count, may_stray, flavour, depth)
            )

        match array:
            case Table():
                return anywhere(array.name, "stray" in self.features or array.movable)
            case LocalArray():
                return anywhere(array.name, array.stray is Stray.READS)
            case Counters():
                counter = self.one_of(scope, array, False, flavour, depth)
                return node(None, "atomic_load_explicit(&{}, memory_order_relaxed)", counter)
            case OwnedArray() if array not in scope.published:
                return self.owned(scope, array)
            case OwnedArray(space="threadgroup"):
                return anywhere(array.names[0], array.stray is Stray.READS)
        index = array.index(f"{array.slots - 1}u", owner="(group_start + {} % group_threads)")
        neighbour = self.raw_index(scope, flavour, depth)
        return node(None, f"{array.names[0]}[{index}]", neighbour)

    def one_of(self, scope, counters, may_stray, flavour=ANY, depth=0):
        if counters.count is None:
            return node(None, counters.name)
        index = self.index(scope, counters.count, may_stray, flavour, depth)
        return node(None, f"{counters.name}[{{}}]", index)

    def reinterpreted(self, scope, type, flavour, depth):
        """A read through a cast pointer, which may be misaligned or partly outside."""
        tables = [each for each in scope.all(Table) if self.is_readable(scope, each, flavour)]
        if is_float(type):
            tables = [each for each in tables if each.type == element(type)]
        else:
            tables = [each for each in tables if each.type in INTEGERS and type != RECORD]
        if "stray" not in self.features or not (table := self.pick(tables)):
            return None
        form = f"{type}(*({table.space} const {type}*)({table.name} + ({{}})))"
        stride = values.size(table.type)
        if values.size(element(type)) <= stride:
            return node(type, form, self.index(scope, table.count, True, flavour, depth))
        # Of a scalar that straddles an end, an optimiser may read just the bytes inside.
        starts = table.count - values.size(type) // stride + 1
        if table.movable or starts < 1:
            return None
        return node(type, form, self.index(scope, starts, False, flavour, depth))

    def simd(self, scope, type, flavour, depth):
        if element(type) in ("long", "ulong", "bfloat", RECORD):
            return None
        roll = self.random.random()
        if roll < 0.15 and type in INTEGERS:
            form = self.random.choice(["simd_ballot({})", "quad_vote::vote_t(quad_ballot({}))"])
            return node(
                type, f"{type}(ulong({form}) % 0xfffffffbul)", self.condition(scope, ANY, depth)
            )
        if roll < 0.45:
            name = self.random.choice(SHUFFLES)
            lane = self.value(scope, "uint", ANY if name.endswith("shuffle") else UNIFORM, 0)
            form = f"checked_{name}({{}}, {{}} % {32 if name.startswith('simd') else 4}u, lane)"
            return node(type, form, self.value(scope, type, ANY, depth), lane)
        names = ["sum", "sum", "product", "min", "max", "broadcast_first"]
        names += ["prefix_inclusive_sum", "prefix_exclusive_sum", "prefix_inclusive_product"]
        names += [] if is_float(type) else ["and", "or", "xor"]
        form = f"{self.random.choice(['simd', 'simd', 'quad'])}_{self.random.choice(names)}({{}})"
        return self.several(scope, type, form + " + T(0)" * is_float(type), ANY, depth)

    def call(self, scope, type, flavour, depth):
        function = self.pick([each for each in scope.all(Function) if each.result == type])
        if not function:
            return None
        variables = scope.all(Variable, function.reference)
        variables = [each for each in variables if each.space == "thread"]
        variable = self.pick(
            [each for each in variables if each.assignable and each.flavour is ANY]
        )
        table = self.pick(
            [each for each in scope.all(Table, function.table) if each.space == "device"]
        )
        if not variable or not table:
            return None
        arguments = [self.value(scope, each, self.flavour(), depth) for each in function.values]
        fixed = ["lane"] * ("simd" in self.features) + [variable.name, table.name]
        return node(
            type, f"{function.name}({', '.join(fixed + ['{}'] * len(arguments))})", *arguments
        )
