"""`metal` and `metallib`: check kernels, and gather them in a library that anymetal opens."""

import argparse
import re
import sys
from pathlib import Path

import anymetal
from anymetal import _native
from anymetal._cli._sources import definition
from anymetal._types import CompileOptions

from . import ToolError

_LINKED_SUFFIXES = (".air", ".ir", ".metallib", ".metalar", ".o")
# These change nothing that a kernel computes here.
_IGNORED = re.compile(
    r"-(O.?|g.*|W.*|MO|v|m(acosx?|ios)-version-min=.*"
    r"|frecord-sources.*|fmetal-enable-logging|fpreserve-invariance|f(no-)?modules.*)"
)
_MATH_MODES = ["safe", "relaxed", "fast"]
_MATH_FUNCTIONS = ["fast", "precise"]


def main(arguments: list[str]) -> int:
    is_linker = arguments[:1] == ["--link"]
    options = _parse([word for word in arguments[is_linker:] if not _IGNORED.fullmatch(word)])
    if options.compiles_only and options.output and len(options.inputs) > 1:
        raise ToolError("-c with -o takes one file")
    try:
        units = [
            _read(name)
            if is_linker or name.endswith(_LINKED_SUFFIXES)
            else _compile(name, options, is_strict="-Werror" in arguments)
            for name in options.inputs
        ]
        if not options.compiles_only:
            _write(options.output or "default.metallib", _native._link_units(units))
        else:
            for name, unit in zip(options.inputs, units, strict=True):
                _write(options.output or f"{Path(name).stem}.air", unit)
    except anymetal.CompileError as error:
        print(error, file=sys.stderr)
        return 1
    except anymetal.Error as error:
        raise ToolError(str(error)) from None
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="metal", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="FILE", help="source, or what -c made; - is the input")
    add("-c", dest="compiles_only", action="store_true", help="make a unit of each file")
    add("-o", dest="output", metavar="FILE", help="- is the standard output")
    add("-I", "-isystem", "-iquote", dest="folders", action="append", default=[], metavar="DIR")
    add("-D", dest="defines", action="append", default=[], type=definition, metavar="NAME[=VALUE]")
    add("-std", type=_language_version, metavar="metalX.Y")
    add("-w", dest="is_quiet", action="store_true", help="print no warnings")
    add("-ffast-math", dest="math", action="store_const", const="fast", default="fast")
    add("-fno-fast-math", dest="math", action="store_const", const="safe")
    add("-fmetal-math-mode", dest="math", choices=_MATH_MODES)
    add("-fmetal-math-fp32-functions", dest="functions", choices=_MATH_FUNCTIONS, default="fast")
    add("-x", "-target", "-isysroot", dest="ignored", help=argparse.SUPPRESS)
    return parser.parse_intermixed_args(arguments)


def _language_version(standard: str) -> str:
    return standard.rpartition("metal")[2]


def _compile(name: str, options: argparse.Namespace, is_strict: bool) -> bytes:
    math = _MATH_MODES.index(options.math), _MATH_FUNCTIONS.index(options.functions)
    keywords = CompileOptions(
        defines=dict(options.defines),
        include_dirs=options.folders,
        language_version=options.std,
        math=_native._math_mode(*math),
    )
    unit, warnings = _native._compile_unit("/dev/stdin" if name == "-" else name, keywords)
    if warnings and not options.is_quiet:
        print(*warnings, sep="\n", file=sys.stderr)
        if is_strict:
            raise ToolError("-Werror makes these warnings errors")
    return unit


def _read(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()


def _write(name: str, contents: bytes) -> None:
    if name == "-":
        sys.stdout.buffer.write(contents)
    else:
        Path(name).write_bytes(contents)
