"""Makes a failing kernel small by greedy changes that keep it failing."""

import re

from . import values
from .tree import BLOCK, STATEMENT, Node, words

# The generator's names for variables, which a change may leave without their declarations.
_VARIABLE = r"(?:[vapij]|key)\d+"


def reduce(kernel, still_fails):
    """Shrinks a RandomKernel in place. `still_fails` judges a Case."""
    reducer = _Reducer(kernel, still_fails)
    # Statements go first, since each takes many expressions with it.
    for step in (reducer.shrink_statements, reducer.shrink_expressions):
        before = None
        while before != reducer.best:
            before = reducer.best
            reducer.shrink_grid()
            for root in kernel.tree.roots():
                reducer.shrink_statements(root)
                step(root)


class _Reducer:
    def __init__(self, kernel, still_fails):
        self.kernel = kernel
        self.still_fails = still_fails
        self.best = kernel.case()
        self.tried = {self.best.to_text()}

    def attempt(self, holder, attribute, value):
        """Keeps a change if the kernel still fails."""
        old = getattr(holder, attribute)
        setattr(holder, attribute, value)
        case = self.kernel.case()
        if case.to_text() not in self.tried and _declares_its_variables(case.source):
            self.tried.add(case.to_text())
            if self.still_fails(case):
                self.best = case
                return True
        setattr(holder, attribute, old)
        return False

    def shrink_grid(self):
        for axis, size in enumerate(self.kernel.threads):
            group = (self.kernel.group_size or self.kernel.threads)[axis]
            for smaller in sorted({1, 2, group, size // 2}):
                threads = [*self.kernel.threads[:axis], smaller, *self.kernel.threads[axis + 1 :]]
                if 0 < smaller < size and self.attempt(self.kernel, "threads", threads):
                    break

    def shrink_statements(self, tree):
        if tree.kind == BLOCK:
            self.drop_runs(tree)
            for index in reversed(range(len(tree.parts))):
                self.unwrap(tree, index)
        for child in tree.children():
            self.shrink_statements(child)

    def drop_runs(self, block):
        for length in (8, 4, 2, 1):
            for end in range(len(block.parts), length - 1, -length):
                self.attempt(block, "parts", block.parts[: end - length] + block.parts[end:])

    def unwrap(self, block, index):
        """Replaces a statement by one of its blocks, unless a jump would change its target."""
        for inner in block.parts[index].children():
            jumps = words(str(inner)) & {"break", "continue", "return"}
            is_branch = str(block.parts[index]).startswith("if")
            if inner.kind == BLOCK and (is_branch or not jumps):
                parts = [*block.parts[:index], *inner.parts, *block.parts[index + 1 :]]
                if self.attempt(block, "parts", parts):
                    return

    def shrink_expressions(self, tree):
        if tree.kind not in (None, BLOCK, STATEMENT):
            simpler = [values.plain_literal(tree.kind, value) for value in (1, 0)]
            simpler = [Node(tree.kind, [text]) for text in simpler if tree.children()]
            alike = [inner for inner in tree.descendants() if inner.kind == tree.kind]
            for candidate in simpler + sorted(alike, key=lambda inner: len(str(inner)))[:4]:
                if self.attempt(tree, "parts", candidate.parts):
                    break
        for child in tree.children():
            self.shrink_expressions(child)


def _declares_its_variables(source):
    declared = re.findall(rf"(?<!return)[\w*] ({_VARIABLE})(?: = |\[\d+\](?:;| =))", source)
    return set(re.findall(rf"\b{_VARIABLE}\b", source)) <= set(declared)
