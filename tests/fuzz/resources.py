"""The parameters and threadgroup variables that a kernel gathers while it is drawn."""

from . import values
from .case import Argument
from .indexing import Indexing
from .tree import Declaration, KernelTree

# What the arrays that every kernel declares leave of a threadgroup's memory.
_SPARE_THREADGROUP_BYTES = 10_000


class Resources(Indexing):
    def __init__(self, random, types, features):
        super().__init__(random, types, features)
        self.tree = KernelTree()
        self.arguments = []
        self.spare_bytes = _SPARE_THREADGROUP_BYTES

    def parameter(self, name, text):
        self.tree.parameters.append(Declaration(name, text))

    def buffer(self, name, type, count, space, spelling=None, memory=None, sigil="*"):
        self.parameter(name, f"{space} {spelling or type}{sigil} {name}")
        self.arguments.append(Argument(name, type, count, memory or name))

    def reserve(self, size):
        """Takes bytes of threadgroup memory, if that many are left."""
        size = -(-size // 16) * 16
        if size > self.spare_bytes:
            return False
        self.spare_bytes -= size
        return True

    def shared(self, type, count=None, spelling=None):
        """The name of a new threadgroup scalar or array with no contents yet, or None."""
        size = values.size(type) * (count or 1)
        if not self.reserve(size):
            return None
        name, spelling = self.name("shared"), spelling or type
        if self.chance(0.15):
            self.parameter(name, f"threadgroup {spelling}{'*' if count else '&'} {name}")
            self.arguments.append(Argument(name, "threadgroup", -(-size // 16) * 16))
        else:
            extent = f"[{count}]" if count else ""
            text = f"threadgroup {spelling} {name}{extent};\n"
            self.tree.prologue.append(Declaration(name, text))
        return name
