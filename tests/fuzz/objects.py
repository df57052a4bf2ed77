"""Structs with methods, and references, in each address space."""

import math

from ..scalars import INTEGERS
from . import values
from .expressions import ANY, fold, observe
from .resources import Resources
from .scope import Exit, LocalArray, Object, OwnedArray, Scope, Stray, Struct, Table, Variable
from .tree import BLOCK, Declaration, Node, node, statement
from .values import RECORD, element, width


class Objects(Resources):
    struct = None

    def define_struct(self):
        """Draws the kernel's struct, and gives each thread's own instances in shared memory."""
        spaces = ["thread"] + ["threadgroup"] * ("barriers" in self.features and self.chance(0.6))
        types = self.types
        if self.chance(0.5):
            # Device memory is compared as bytes, which rules out NaNs and a 3-vector's padding.
            types = [each for each in types if element(each) in INTEGERS and width(each) != 3]
            spaces.append("device")
        types = self.random.choices(types, k=self.random.randint(1, 3))
        members = {self.name("m"): type for type in types}
        self.struct = Struct(self.name("Thing"), self.random.choice(types))
        fields = [f"{type} {name};\n" for name, type in members.items()]
        fields.insert(self.random.randint(0, len(fields)), "uint words[3];\n")
        size = _size([field.split()[0] for field in fields], fields.index("uint words[3];\n"))

        methods = [method for space in spaces for method in self.methods(space, members)]
        text = [f"struct {self.struct.name} {{\n", *fields, *methods, "};\n"]
        self.tree.globals.append(Declaration(self.struct.name, Node(None, text)))
        if "threadgroup" in spaces and self.reserve(size * self.group_threads):
            name = self.name("things")
            text = f"threadgroup {self.struct.name} {name}[{self.group_threads}];\n"
            self.tree.prologue.append(Declaration(name, f"{text}{name}[local].reset(id);\n"))
            yield Object(f"{name}[local]", "threadgroup")
        if "device" in spaces:
            name = self.name("things")
            self.buffer(name, "uchar", size * math.prod(self.grid), "device", self.struct.name)
            yield Object(f"{name}[id]", "device")

    def methods(self, space, members):
        """One address space's overloads. Their bodies differ from those of the others."""
        first = "".join(
            f"{name} = Record();\n"
            if type == RECORD
            else f"{name} = {type}({element(type)}(seed % 50u));\n"
            for name, type in members.items()
        )
        words = "for (uint k = 0; k < 3; ++k) words[k] = seed + k;\n"
        yield f"void reset(uint seed) {space} {{\n{first}{words}}}\n"
        yield f"{space} uint& word(uint k) {space} {{\nreturn words[k % 3u];\n}}\n"

        folded = [str(fold(node(type, name))) for name, type in members.items()]
        terms = [f"{term} * {self.random.randrange(1, 99, 2)}u" for term in folded]
        terms += ["words[0]", "words[1] * 5u", "words[2] * 9u"]
        yield f"uint digest() const {space} {{\nreturn {' + '.join(terms)};\n}}\n"

        own = [Variable(name, type, space=space) for name, type in members.items()]
        scope = Scope(may_return=Exit.FREELY, return_text="return h;", depth=2, repeats=16)
        scope = scope.plus(Variable("x", self.struct.argument), Variable("h", "uint"), *own)
        self.budget = 2
        body = Node(BLOCK, [self.assign(scope), *self.block(scope).parts])
        head = f"uint update({self.struct.argument} x, uint lane) {space}"
        yield node(None, f"{head} {{\nuint h = word(1)++;\n{{}}return h;\n}}\n", body)

    def use_object(self, scope):
        """Calls methods of a shared instance, or of a local one that is new or a copy."""
        if not self.struct or not scope.in_kernel or scope.repeats > 12:
            return None
        shared = self.pick(scope.all(Object))
        if shared and self.chance(0.6):
            return self.method_call(scope, shared)
        local = Object(self.name("thing"), "thread")
        head = f"{self.struct.name} {local.place}"
        head += f" = {shared.place};" if shared else f";\n{local.place}.reset(id);"
        calls = [self.method_call(scope, local) for _ in range(self.random.randint(1, 2))]
        last = observe(node("uint", f"{local.place}.digest()"))
        return statement(f"{{\n{head}\n{{}}}}", Node(BLOCK, [*calls, last]))

    def method_call(self, scope, instance):
        if self.chance(0.3):
            operands = (self.value(scope, "uint", self.flavour(), 0) for _ in range(2))
            return statement(f"{instance.place}.word({{}}) += {{}};", *operands)
        lane = "lane" if "simd" in self.features else "0u"
        argument = self.value(scope, self.struct.argument, ANY, 1)
        return observe(node("uint", f"{instance.place}.update({{}}, {lane})", argument))

    def referent(self, scope):
        """A place to refer to: its text, type and address space, and whether it may be written."""
        arrays = self.writable_arrays(scope, (OwnedArray, LocalArray))
        candidates = [each for each in arrays if each.stray is Stray.NONE]
        candidates += [each for each in scope.all(Table) if not each.movable][-2:]
        candidates += self.free_variables(scope)
        match found := self.pick(candidates):
            case Variable():
                return node(None, found.name), found.type, found.space, True
            case OwnedArray():
                return self.owned(scope, found), found.type, found.space, True
            case LocalArray() | Table():
                place = node(None, f"{found.name}[{{}}]", self.index(scope, found.count, False))
                space = found.space if isinstance(found, Table) else "thread"
                return place, found.type, space, space == "thread"
        return None

    def free_variables(self, scope):
        return [each for each in scope.all(Variable) if each.assignable and each.flavour is ANY]

    def with_reference(self, scope):
        """A block in which a reference is one more name for some place."""
        if not (found := self.referent(scope)):
            return None
        place, type, space, is_writable = found
        reference = Variable(self.name("ref"), type, ANY, is_writable, space)
        # With no barrier in the block, no other thread may look at what it writes.
        inner = scope.but(converged=False).plus(reference)
        use = observe(node(type, reference.name))
        if is_writable:
            use = self.write(inner, node(None, reference.name), type, ANY, may_read=True)
        head = f"{space} {'' if is_writable else 'const '}{type}& {reference.name}"
        body = Node(BLOCK, [use, *self.block(inner, 2).parts])
        return statement(f"{{\n{head} = {{}};\n{{}}}}", place, Node(None, [body]))

    def through_stored_pointer(self, scope):
        """Changes one of several variables, through a table of their addresses."""
        variables = [each for each in self.free_variables(scope) if each.space == "thread"]
        if not (chosen := self.pick(variables)):
            return None
        twins = [each for each in variables if each.type == chosen.type]
        targets = [chosen, *self.random.choices(twins, k=2)]
        addresses = ", ".join(f"&{each.name}" for each in targets)
        name = self.name("places")
        place = node(None, f"(*{name}[{{}} % 3u])", self.value(scope, "uint", self.flavour(), 0))
        change = self.write(scope, place, chosen.type, ANY, may_read=True)
        return statement(f"{{\nthread {chosen.type}* {name}[] = {{ {addresses} }};\n{{}}}}", change)


def _size(types, array_position):
    """The size of a struct with these members, of which one is an array of three."""
    size, most = 0, 1
    for position, type in enumerate(types):
        alignment = 8 if type == RECORD else values.size(type)
        size += -size % alignment + values.size(type) * (3 if position == array_position else 1)
        most = max(most, alignment)
    return size + -size % most
