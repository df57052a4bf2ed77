"""The syntax tree of a random kernel.

What keeps a kernel free of races and endless loops lies in fixed text, never in a choice of child.
So the reducer may drop any statement, and swap any expression for a simpler one of its type.
"""

import re
from dataclasses import dataclass, field

BLOCK = "block"
STATEMENT = "statement"


@dataclass(eq=False)
class Node:
    """Text with holes. `kind` is an MSL type, BLOCK, STATEMENT, or None for what must stay."""

    kind: str | None
    parts: list["str | Node"]

    def __str__(self):
        return "".join(map(str, self.parts))

    def children(self):
        return [part for part in self.parts if isinstance(part, Node)]

    def descendants(self):
        for child in self.children():
            yield child
            yield from child.descendants()


def node(kind, template, *children):
    """Fills each `{}` of the template with a child."""
    first, *rest = template.split("{}")
    pairs = zip(children, rest, strict=True)
    return Node(kind, [first, *(part for pair in pairs for part in pair)])


def statement(template, *children):
    return node(STATEMENT, template + "\n", *children)


@dataclass
class Declaration:
    """Something that appears in the source only if later text uses its name."""

    name: str
    text: Node | str


@dataclass
class KernelTree:
    globals: list[Declaration] = field(default_factory=list)
    parameters: list[Declaration] = field(default_factory=list)
    prologue: list[Declaration] = field(default_factory=list)
    body: Node = field(default_factory=lambda: Node(BLOCK, []))

    def render(self):
        """The source of a kernel named `run`, and the names of its parameters."""
        body = str(self.body)
        used = words(body)
        prologue = _needed(self.prologue, used)
        parameters = _needed(self.parameters, used)
        signature = ",\n        ".join(parameters.values())
        text = "".join(_needed(self.globals, used).values())
        text += f"kernel void run({signature}) {{\n{''.join(prologue.values())}{body}}}\n"
        return _indent(text), list(parameters)

    def roots(self):
        declared = (declaration.text for declaration in self.prologue + self.globals)
        return [self.body, *(text for text in declared if isinstance(text, Node))]


def words(text):
    return set(re.findall(r"[A-Za-z_]\w*", text))


def _needed(declarations, used):
    """The text of those that `used` names. What they use in turn is added to it."""
    needed = {}
    for declaration in reversed(declarations):
        if declaration.name in used:
            needed[declaration.name] = str(declaration.text)
            used |= words(needed[declaration.name])
    return dict(reversed(needed.items()))


def _indent(text):
    lines, depth = [], 0
    for line in text.splitlines():
        depth -= line.startswith("}")
        lines.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines) + "\n"
