"""Helpers that hide what the language leaves unspecified."""

from .tree import Declaration
from .values import RECORD, RECORD_SOURCE

# Any value as 32 bits, with all NaNs alike.
_FOLD = """\
template <typename T> uint fold(T x) { return uint(x) ^ uint(ulong(x) >> 32) * 3u; }
uint fold(float x) { return x != x ? 1u : as_type<uint>(x); }
uint fold(half x) { return fold(float(x)); }
uint fold(bfloat x) { return fold(float(x)); }
"""

_FOLD_RECORD = """\
uint fold_record(Record r) {
return r.a + fold(r.b[0]) * 3u + fold(r.b[1]) * 5u + fold(r.c) + r.d[0] + r.d[3] * 7u + fold(r.e);
}
"""

# What a shuffle gave, or zero if its source lane is inactive.
_IF_ACTIVE = """\
template <typename T> T if_active(T value, uint source) {
return (ulong(simd_active_threads_mask()) >> source & 1) ? value : T(0);
}
"""

# An order-independent use of compare-and-exchange.
_RAISE_TO = """\
template <typename Pointer> void raise_to(Pointer place, uint value) {
uint seen = atomic_load_explicit(place, memory_order_relaxed);
while (seen < value && !atomic_compare_exchange_weak_explicit(
    place, &seen, value, memory_order_relaxed, memory_order_relaxed)) {
}
}
"""

# Whether this thread is the one that changes zero to its own mark.
_CLAIM = """\
bool claim(threadgroup atomic_uint* place, uint mark) {
uint seen = 0;
while (!atomic_compare_exchange_weak_explicit(
    place, &seen, mark, memory_order_relaxed, memory_order_relaxed)) {
if (seen != 0) return false;
}
return true;
}
"""

_COUNT_UP = """\
void count_up(threadgroup atomic_uint& counter, uint by) {
atomic_fetch_add_explicit(&counter, by, memory_order_relaxed);
}
"""

_TALLY = """\
struct Tally {
atomic_uint count;
atomic_int balance;
void add(uint by) threadgroup {
atomic_fetch_add_explicit(&count, by, memory_order_relaxed);
}
};
"""

# Each shuffle, and the lane that it reads given the caller's `lane` and the argument `k`.
_SOURCES = {
    "simd_shuffle": "k",
    "simd_broadcast": "k",
    "simd_shuffle_xor": "lane ^ k",
    "simd_shuffle_up": "lane >= k ? lane - k : lane",
    "simd_shuffle_down": "lane + k < 32 ? lane + k : lane",
    "simd_shuffle_rotate_up": "(lane - k) & 31",
    "simd_shuffle_rotate_down": "(lane + k) & 31",
    "quad_shuffle": "(lane & 28) + k",
    "quad_broadcast": "(lane & 28) + k",
    "quad_shuffle_xor": "lane ^ k",
    "quad_shuffle_up": "(lane & 3) >= k ? lane - k : lane",
    "quad_shuffle_down": "(lane & 3) + k < 4 ? lane + k : lane",
}
SHUFFLES = list(_SOURCES)


def declarations():
    yield Declaration(RECORD, RECORD_SOURCE)
    yield Declaration("fold", _FOLD)
    yield Declaration("fold_record", _FOLD_RECORD)
    yield Declaration("if_active", _IF_ACTIVE)
    yield Declaration("raise_to", _RAISE_TO)
    yield Declaration("claim", _CLAIM)
    yield Declaration("count_up", _COUNT_UP)
    yield Declaration("Tally", _TALLY)
    for name, source in _SOURCES.items():
        head = f"template <typename T> T checked_{name}(T x, uint k, uint lane)"
        body = f"return if_active({name}(x, ushort(k)), {source});"
        yield Declaration(f"checked_{name}", f"{head} {{\n{body}\n}}\n")
