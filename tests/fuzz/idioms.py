"""The ways in which the threads of real kernels work together.

Each idiom has threadgroup variables of its own, and needs the whole group. What it leaves in `h`
never depends on the order of its atomics.
"""

from string import Template

from ..scalars import INTEGERS
from .expressions import ANY, UNIFORM, observe
from .resources import Resources
from .tree import node, statement
from .values import RECORD, element

_WORDS = {
    "SYNC": "threadgroup_barrier(mem_flags::mem_threadgroup);",
    "RELAXED": "memory_order_relaxed",
}
_LEADERS = ["local == 0"] * 4 + ["local == live_threads - 1", "local == live_threads / 2"]
_COMMUTATIVE = ["add", "add", "add", "sub", "min", "max", "and", "or", "xor"]

_COUNTER = """\
if ($leader) atomic_store_explicit(&$n, $type({}), $RELAXED);
$SYNC
if ({}) $update;
$SYNC
if ($reader) h = h * 31u + uint(atomic_load_explicit(&$n, $RELAXED));"""

_HISTOGRAM = """\
for (uint k = local; k < $count; k += live_threads) atomic_store_explicit(&$bins[k], 0u, $RELAXED);
$SYNC
atomic_fetch_add_explicit(&$bins[{} % ${count}u], {}, $RELAXED);
$SYNC
for (uint k = local; k < $count; k += live_threads) {
uint found = atomic_load_explicit(&$bins[k], $RELAXED);
atomic_fetch_add_explicit(&totals[k % 8u], found * (k + 1), $RELAXED);
h = h * 31u + found;
}"""

_ATOMIC_COMPACTION = """\
if ($leader) atomic_store_explicit(&$n, 0u, $RELAXED);
$SYNC
{
uint item = {};
if ({}) $list[atomic_fetch_add_explicit(&$n, 1u, $RELAXED)] = item;
}
$SYNC
if ($reader) {
uint length = atomic_load_explicit(&$n, $RELAXED);
for (uint k = 0; k < length; ++k) h += $list[k] * $list[k] + 1;
}"""

_ELECTION = """\
if ($leader) {
atomic_store_explicit(&$taken, 0u, $RELAXED);
$winners = 0;
}
$SYNC
if ({} && $claim) $winners += 3;
$SYNC
if ($reader) h = h * 31u + $winners;"""

_RELAXATION = """\
$levels[local] = {} % 4u;
for (uint pass = 0; pass < 5; ++pass) {
if ($leader) atomic_store_explicit(&$changed, 0u, $RELAXED);
$SYNC
uint own = $levels[local], next = $levels[(local + 1) % live_threads];
$SYNC
if (next > own) {
$levels[local] = next;
atomic_store_explicit(&$changed, 1u, $RELAXED);
}
$SYNC
bool again = atomic_load_explicit(&$changed, $RELAXED) != 0;
$SYNC
if (!again) break;
h += pass;
}
h = h * 31u + $levels[local];"""

_TREE_REDUCTIONS = [
    """\
$tile[local] = {};
$SYNC
for (uint step = $half; step > 0; step /= 2) {
if (local < step && local + step < live_threads) {
$type a = $tile[local], b = $tile[local + step];
$tile[local] = $combined;
}
$SYNC
}
if ($reader) {}""",
    """\
$tile[local] = {};
for (uint step = 1; step < live_threads; step *= 2) {
$SYNC
if (local % (2 * step) == 0 && local + step < live_threads) {
$type a = $tile[local], b = $tile[local + step];
$tile[local] = $combined;
}
}
$SYNC
if ($reader) {}""",
]

_SIMD_REDUCTION = """\
{
uint partial = simd_$operation({});
if (lane == 0) $partials[simd_index] = partial;
}
$SYNC
if (simd_index == 0) {
uint total = simd_$operation(lane * 32 < live_threads ? $partials[lane] : $identity);
if (lane == 0) $result = total;
}
$SYNC
h = h * 31u + $result;"""

_SCANS = [
    """\
$tile[local] = {};
$SYNC
for (uint step = 1; step < live_threads; step *= 2) {
$type a = $tile[local], b = $tile[local >= step ? local - step : local];
$SYNC
if (local >= step) $tile[local] = $combined;
$SYNC
}
{}""",
    """\
{
threadgroup $type* from = $tile;
threadgroup $type* to = $tile + group_threads;
from[local] = {};
for (uint step = 1; step < live_threads; step *= 2) {
$SYNC
$type a = from[local], b = from[local >= step ? local - step : local];
to[local] = local >= step ? $combined : a;
threadgroup $type* spare = from;
from = to;
to = spare;
}
$SYNC
$tile[local] = from[local];
}
{}""",
]

_BALLOT_COMPACTION = """\
{
uint item = {};
bool keeps = {};
uint votes = uint(ulong(simd_ballot(keeps)));
if (lane == 0) $counts[simd_index] = popcount(votes);
$SYNC
uint place = popcount(votes & ((1u << lane) - 1)), length = 0;
for (uint k = 0; k * 32 < live_threads; ++k) {
place += k < simd_index ? $counts[k] : 0u;
length += $counts[k];
}
if (keeps) $list[place] = item;
$SYNC
h = h * 31u + (local < length ? $list[local] : length);
}"""

# The pointers pass through memory, so nothing but their values says where they lead.
_POINTER_TABLE = """\
if ($leader) {
$first = {};
$second = 2;
}
$SYNC
{
threadgroup uint* places[3] = { &$first, &$second, &$first };
uint choice = {} % 3u;
if (local == live_threads / 3) *places[choice] += {};
}
$SYNC
if ($reader) h = h * 31u + $first * 3u + $second;"""

# Who gets which ticket is open, but each is drawn once.
_TICKET = """\
{
uint ticket = atomic_fetch_add_explicit(&next_ticket, 1u, $RELAXED);
atomic_fetch_add_explicit(&totals[ticket % 8u], ticket * ticket, $RELAXED);
}"""


class Idioms(Resources):
    def idiom_buffers(self):
        self.buffer("totals", "uint", 8, "device", spelling="atomic_uint")
        self.buffer("next_ticket", "uint", 1, "device", spelling="atomic_uint", sigil="&")

    def idiom(self, scope):
        has_lanes = "simd" in self.features
        options = [
            (5, self.counter),
            (1.5, self.histogram),
            (2, self.atomic_compaction),
            (1.5, self.election),
            (1, self.relaxation),
            (2, self.tree_reduction),
            (2, self.scan),
            (1.5, self.pointer_table),
            (2 * has_lanes, self.simd_reduction),
            (2 * has_lanes, self.ballot_compaction),
            (0.3, self.ticket),
        ]
        return self.first_of(options, scope)

    def fill(self, scope, template, *children, **names):
        """An idiom as a statement, or None if there was no memory for one of its variables."""
        if None in names.values():
            return None
        roles = {"leader": self.random.choice(_LEADERS)}
        roles["reader"] = self.random.choice([roles["leader"], "local % 2 == 0", "true"])
        text = Template(template).substitute(_WORDS, **roles, **names)
        # An idiom that runs again must not overtake the threads that still read its result.
        if scope.repeats > 1 or self.chance(0.2):
            text += f"\n{_WORDS['SYNC']}"
        return statement(text, *children)

    def item(self, scope, type="uint"):
        return self.value(scope, type, self.flavour(), self.random.choice([-1, 0, 1]))

    def takes_part(self, scope):
        return self.condition(scope, ANY, 0) if self.chance(0.6) else node("bool", "true")

    def shared_atomic(self, type="uint"):
        """A threadgroup atomic that stands alone, in an array or in a struct."""
        roll = self.random.random()
        if roll < 0.6:
            return self.shared(type, spelling=f"atomic_{type}")
        if roll < 0.8:
            array = self.shared(type, 3, spelling=f"atomic_{type}")
            return array and f"{array}[{self.random.randrange(3)}]"
        tally = self.shared("uint2", spelling="Tally")
        return tally and f"{tally}.{'count' if type == 'uint' else 'balance'}"

    def counter(self, scope):
        type = self.random.choice(["uint", "uint", "int"])
        n, operation = self.shared_atomic(type), self.random.choice(_COMMUTATIVE)
        updates = [f"atomic_fetch_{operation}_explicit(&{n}, {type}({{}}), {_WORDS['RELAXED']})"]
        if type == "uint":
            updates = [*updates * 3, f"raise_to(&{n}, {{}})", f"count_up({n}, {{}})"]
        if n and n.endswith(".count"):
            updates += [f"{n.removesuffix('.count')}.add({{}})"] * 3
        first = self.value(scope, "uint", UNIFORM, -1)
        children = first, self.takes_part(scope), self.item(scope)
        update = self.random.choice(updates)
        return self.fill(scope, _COUNTER, *children, n=n, type=type, update=update)

    def histogram(self, scope):
        count = self.random.choice([1, 2, 5, 16, 40])
        bins = self.shared("uint", count, spelling="atomic_uint")
        children = self.item(scope), self.item(scope)
        return self.fill(scope, _HISTOGRAM, *children, bins=bins, count=count)

    def atomic_compaction(self, scope):
        names = {"n": self.shared_atomic(), "list": self.shared("uint", self.group_threads)}
        children = self.item(scope), self.takes_part(scope)
        return self.fill(scope, _ATOMIC_COMPACTION, *children, **names)

    def election(self, scope):
        taken = self.shared_atomic()
        exchange = f"atomic_exchange_explicit(&{taken}, local + 1, {_WORDS['RELAXED']}) == 0"
        claim = self.random.choice([exchange, f"claim(&{taken}, local + 1)"])
        names = {"taken": taken, "winners": self.shared("uint"), "claim": claim}
        return self.fill(scope, _ELECTION, self.takes_part(scope), **names)

    def relaxation(self, scope):
        names = {"levels": self.shared("uint", self.group_threads), "changed": self.shared_atomic()}
        return self.fill(scope, _RELAXATION, self.item(scope), **names)

    def combination(self, copies, index):
        """The names that a reduction or scan fills in, and the statement that reads its result."""
        type = self.random.choice([each for each in self.types if each != RECORD])
        forms = ["a + b"] + ["max(a, b)", "min(a, b)", "a ^ b"] * (element(type) in INTEGERS)
        tile = self.shared(type, copies * self.group_threads)
        names = {"type": type, "tile": tile, "combined": f"{type}({self.random.choice(forms)})"}
        return names, observe(node(type, f"{type}({tile}[{index}])"))

    def tree_reduction(self, scope):
        names, result = self.combination(1, "0")
        half = (1 << (self.group_threads - 1).bit_length()) // 2
        template, item = self.random.choice(_TREE_REDUCTIONS), self.item(scope, names["type"])
        return self.fill(scope, template, item, result, **names, half=half)

    def scan(self, scope):
        copies = self.random.choice([1, 2])
        names, result = self.combination(copies, "local")
        item = self.item(scope, names["type"])
        return self.fill(scope, _SCANS[copies - 1], item, result, **names)

    def simd_reduction(self, scope):
        operation, identity = self.random.choice([("sum", "0u"), ("max", "0u"), ("min", "~0u")])
        names = {"partials": self.shared("uint", 32), "result": self.shared("uint")}
        names |= {"operation": operation, "identity": identity}
        return self.fill(scope, _SIMD_REDUCTION, self.item(scope), **names)

    def ballot_compaction(self, scope):
        names = {"counts": self.shared("uint", 32), "list": self.shared("uint", self.group_threads)}
        children = self.item(scope), self.takes_part(scope)
        return self.fill(scope, _BALLOT_COMPACTION, *children, **names)

    def pointer_table(self, scope):
        names = {"first": self.shared("uint"), "second": self.shared("uint")}
        return self.fill(scope, _POINTER_TABLE, *(self.item(scope) for _ in range(3)), **names)

    def ticket(self, scope):
        return statement(Template(_TICKET).substitute(_WORDS))
