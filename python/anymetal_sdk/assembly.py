"""Lets clang assemble for ELF what was written for Mach-O, as programs do to embed kernels."""

import re
import tempfile
from pathlib import Path

_SECTION = re.compile(rb"^[ \t]*\.section[ \t]+(__[A-Z_]+)[ \t]*,[ \t]*(\w+).*$", re.MULTILINE)
_GLOBAL = re.compile(rb"^[ \t]*\.globa?l[ \t]+_(\w+)", re.MULTILINE)


def for_elf(argument: str, scratch: Path) -> str:
    """The argument itself or, if it names assembly with Mach-O sections, a copy in `scratch`."""
    path = Path(argument)
    if path.suffix not in (".s", ".S") or not path.is_file():
        return argument
    text, count = _SECTION.subn(_elf_section, path.read_bytes())
    if count == 0:
        return argument
    # Mach-O puts an underscore before each name of C's.
    for name in _GLOBAL.findall(text):
        text += b"\n.globl %b\n.set %b, _%b" % (name, name, name)
    copy = Path(tempfile.mkdtemp(dir=scratch)) / path.name
    copy.write_bytes(text + b'\n.section .note.GNU-stack,"",%progbits\n')
    return str(copy)


def _elf_section(directive: re.Match[bytes]) -> bytes:
    segment, section = directive.groups()
    if segment != b"__TEXT":
        return b".data"
    return b".text" if section == b"__text" else b".section .rodata"
