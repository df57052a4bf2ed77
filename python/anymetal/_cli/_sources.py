"""The options that say how source is compiled."""

import argparse

from .. import Device, Library, _warnings
from .._types import CompileOptions


def configure(parser: argparse.ArgumentParser) -> None:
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
        type=definition,
        metavar="NAME[=VALUE]",
        help="define a macro (as 1, without a value)",
    )
    parser.add_argument("--device", help="a device id (default: the default device)")
    parser.add_argument(
        "--math",
        choices=["fast", "relaxed", "safe"],
        default="fast",
        help="which floating-point shortcuts are allowed (default: %(default)s)",
    )
    parser.add_argument("--language-version", metavar="X.Y", help="of Metal's shading language")
    parser.add_argument(
        "--strict", action="store_true", help="refuse what Apple's compiler would refuse"
    )


def chosen(options: argparse.Namespace) -> CompileOptions:
    return {
        "defines": dict(options.defines),
        "include_dirs": options.include_dirs,
        "math": options.math,
        "language_version": options.language_version,
        "strict": options.strict,
    }


def load(device: Device, file: str, options: argparse.Namespace) -> Library:
    """Commands print the compiler's warnings as a compiler does, and not as Python's."""
    with _warnings.suppressed():
        return device.load(file, **chosen(options))


def definition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"
