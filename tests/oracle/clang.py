"""Runs plain clang, with Metal's types spelled as its own vectors."""

import ctypes
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ..programs import missing, run

SCALAR_BYTES = {
    "char": 1,
    "uchar": 1,
    "short": 2,
    "ushort": 2,
    "int": 4,
    "uint": 4,
    "long": 8,
    "ulong": 8,
    "half": 2,
    "bfloat": 2,
    "float": 4,
    "bool": 1,
}
LENGTHS = (2, 3, 4)


def _types():
    lines = [f"typedef unsigned {name} u{name};" for name in ("char", "short", "int", "long")]
    lines += ["typedef _Float16 half;", "typedef __bf16 bfloat;"]
    for scalar, size in SCALAR_BYTES.items():
        for length in LENGTHS:
            # The specification gives a bool a byte where clang gives it a bit, and aligns every
            # vector to its size where the processor's ABI stops at 16.
            element = "uchar" if scalar == "bool" else scalar
            aligned = ", aligned(32)" if size * length > 16 else ""
            attributes = f"__attribute__((ext_vector_type({length}){aligned}))"
            lines.append(f"typedef {element} {scalar}{length} {attributes};")
    return "\n".join(lines) + "\n"


TYPES = _types()


def compiler():
    """The `zig` or clang that anymetal uses here."""
    if chosen := os.environ.get("ANYMETAL_CLANG"):
        return Path(chosen)
    package = find_spec("ziglang") or missing("ziglang is not installed; pip can install it")
    return Path(package.origin).with_name("zig")


def _commands():
    """How to start clang and the linker."""
    program = compiler()
    if program.name.startswith("zig"):
        return (program, "clang"), (program, "ld.lld")
    return (program,), ("ld.lld",)


def clang(source, *flags):
    command, _ = _commands()
    return run(*command, "-std=c++17", "-w", *flags, "-xc++", "-", stdin=TYPES + source)


def load(source, *flags):
    """Compiles `source` for this machine, and loads it into this process."""
    _, linker = _commands()
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, "oracle.o"), Path(folder, "oracle.so")
        clang(source, "-march=native", "-fPIC", "-c", "-o", code, *flags)
        run(*linker, "-shared", code, "-o", library)
        return ctypes.CDLL(str(library))
