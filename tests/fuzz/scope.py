"""What the generator knows at one point of a kernel."""

from dataclasses import dataclass, replace
from enum import Enum, IntEnum


class Flavour(IntEnum):
    """How a value may differ between threads."""

    UNIFORM = 0  # The same in a whole threadgroup, which is what barriers need.
    REGULAR = 1  # Made from positions and uniform values, as indices usually are.
    ANY = 2


class Exit(Enum):
    """When a break, continue or return is allowed."""

    NEVER = 0
    TOGETHER = 1  # Only by all threads at once, since it would skip a barrier.
    FREELY = 2


class Stray(Enum):
    """Which accesses may be out of bounds. Never both: reading a dropped write is unspecified."""

    NONE = 0
    READS = 1
    WRITES = 2


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    flavour: Flavour = Flavour.ANY
    assignable: bool = True
    space: str = "thread"


@dataclass(frozen=True)
class Table:
    """Memory that nobody writes, so that any index will do."""

    name: str
    type: str
    count: int
    space: str = "device"
    movable: bool = False  # A pointer variable, whose value may differ between threads.


@dataclass(frozen=True)
class LocalArray:
    name: str
    type: str
    count: int
    stray: Stray


@dataclass(frozen=True)
class OwnedArray:
    """Shared memory in which each thread has `slots` elements of its own."""

    names: tuple[str, ...]  # More than one if the buffer is passed twice.
    type: str
    count: int
    space: str
    slots: int
    owner: str  # The thread's number.
    layout: str  # The index, in terms of OWNER and SLOT.
    stray: Stray

    def index(self, slot, owner=None):
        return self.layout.replace("OWNER", owner or self.owner).replace("SLOT", slot)


@dataclass(frozen=True)
class Counters:
    """Atomics that only ever see one commutative operation."""

    name: str
    type: str
    count: int | None  # None for one that stands alone.
    space: str
    operation: str


@dataclass(frozen=True)
class Struct:
    name: str
    argument: str  # The type that its method `update` takes.


@dataclass(frozen=True)
class Object:
    """An instance of the kernel's struct that no other thread touches."""

    place: str
    space: str


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    values: tuple[str, ...]
    reference: str
    table: str


@dataclass(frozen=True)
class Scope:
    things: tuple = ()
    # Arrays between two barriers, which everybody may read and nobody may write.
    published: frozenset = frozenset()
    # Whether all threads of the group that have not ended are here together.
    converged: bool = False
    in_kernel: bool = False
    may_break: Exit = Exit.NEVER
    may_continue: Exit = Exit.NEVER
    may_return: Exit = Exit.NEVER
    return_text: str = "return;"
    depth: int = 0
    # An upper bound on how often this point runs.
    repeats: int = 1

    def but(self, **changes):
        return replace(self, **changes)

    def plus(self, *things):
        return self.but(things=self.things + things)

    def all(self, kind, type=None):
        things = (thing for thing in self.things if isinstance(thing, kind))
        return [thing for thing in things if type is None or thing.type == type]

    def allows(self, exit):
        return exit is Exit.FREELY or (exit is Exit.TOGETHER and self.converged)
