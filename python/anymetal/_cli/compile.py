"""Compile every kernel of each file and print the diagnostics; exit 1 on an error."""

import argparse
import sys

from .. import ArgumentError, CompileError, Kernel, Library
from .. import device as open_device


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument(
        "-I",
        dest="include_dirs",
        action="append",
        default=[],
        metavar="DIR",
        help="look for included files here too",
    )
    parser.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        type=_definition,
        metavar="NAME[=VALUE]",
        help="define a macro (as 1, without a value)",
    )
    parser.add_argument("--device", help="a device id (default: the default device)")
    parser.add_argument("--math", choices=["fast", "relaxed", "safe"], default="fast")
    parser.add_argument("--language-version", metavar="X.Y")


def run(options: argparse.Namespace) -> int:
    device = open_device(options.device)
    all_compile = True
    for file in options.files:
        try:
            library = device.load(
                file,
                defines=dict(options.defines),
                include_dirs=options.include_dirs,
                math=options.math,
                language_version=options.language_version,
            )
        except (ArgumentError, CompileError) as error:
            print(error, file=sys.stderr)
            all_compile = False
        else:
            all_compile &= _compile_kernels(file, library)
    return 0 if all_compile else 1


def _definition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


def _compile_kernels(file: str, library: Library) -> bool:
    compiled = 0
    for name in library.names:
        try:
            _generate_code(file, library[name])
        except (ArgumentError, CompileError) as error:
            print(f"{file}: in kernel `{name}`:\n{error}", file=sys.stderr)
        else:
            compiled += 1
    total = len(library.names)
    print(f"{file}: {compiled} of {total} kernel{'' if total == 1 else 's'} compiled")
    return compiled == total


def _generate_code(file: str, kernel: Kernel) -> None:
    if required := [constant.name for constant in kernel.constants if constant.required]:
        print(
            f"{file}: note: `{kernel.name}` is checked, but its code depends on the function "
            f"constants {', '.join(required)}"
        )
    else:
        kernel.prepare()
