"""`clang` and `clang++`: takes a command line written for a Mac, and compiles for Linux.

The compiler is the clang inside the `ziglang` package. The C and C++ libraries and the linker are
the system's, so the result links with the system's other libraries.
"""

import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import INCLUDE, LINK_OPTIONS, ToolError, assembly

# These mean nothing outside Apple's tools. The first kind is followed by a value.
_DROPPED_WITH_VALUE = {
    "-arch",
    "-compatibility_version",
    "-current_version",
    "-F",
    "-iframework",
    "-install_name",
    "-isysroot",
    "-undefined",
}
_DROPPED = {"-fmodules", "-fobjc-link-runtime", "-stdlib=libc++", "-Wl,-dead_strip", "-Wl,-ObjC"}
_DROPPED_PREFIXES = ("-F", "-mmacosx-version-min=", "-mmacos-version-min=", "-Wl,-undefined,")
_RENAMED = {"-bundle": "-shared", "-dynamiclib": "-shared", "-lc++": "-lstdc++"}
# Each framework that we have is part of the one library, which is always linked.
_FRAMEWORK_OPTIONS = {"-framework", "-weak_framework"}


def main(arguments: list[str]) -> int:
    zig = find_zig()
    machine = os.uname().machine
    options = [
        f"--target={machine}-linux-gnu",
        f"-resource-dir={zig.parent / 'lib'}",
        *("-isystem", str(INCLUDE), "-include", str(INCLUDE / "anymetal_sdk/transitive.h")),
        *("-fblocks", "-fobjc-runtime=macosx-10.15"),
        "-fdebug-default-version=4",  # Valgrind before 3.20 cannot read clang's DWARF 5.
        "-Wno-elaborated-enum-base",  # `NS_ENUM` is written that way.
        *(["-D__arm64__=1"] if machine == "aarch64" else []),
    ]
    with tempfile.TemporaryDirectory(prefix="anymetal-") as scratch:
        given = [assembly.for_elf(word, Path(scratch)) for word in _translated(arguments)]
        if any(word.startswith(scratch) for word in given):
            given.append("-Wno-unused-command-line-argument")  # Builds pass it their C options.
        # A linker's option would count as an input, and turn `clang -v` into a link.
        has_input = any(not word.startswith("-") or word == "-" for word in given)
        libraries = [*LINK_OPTIONS, "-Wl,--push-state,--as-needed", "-lMetal", "-lm"]
        is_linkable = has_input and not {"-static", "-r"} & {*given}
        last = _quietly([*libraries, "-Wl,--pop-state"]) if is_linkable else []
        return subprocess.call([zig, "clang", *_quietly(options), *given, *last], close_fds=False)


def _translated(arguments: list[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in _DROPPED_WITH_VALUE or word in _FRAMEWORK_OPTIONS:
            next(words, None)
        elif word.partition(" ")[0] in _FRAMEWORK_OPTIONS or word.startswith("-Wl,-framework,"):
            continue
        elif word not in _DROPPED and not word.startswith(_DROPPED_PREFIXES):
            yield _RENAMED.get(word, word)


def _quietly(options: list[str]) -> list[str]:
    """Each run needs only some of our options, and clang would warn of the others."""
    return ["--start-no-unused-arguments", *options, "--end-no-unused-arguments"]


def find_zig() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise ToolError("the `ziglang` package is missing; run this under `anymetal sdk`")
    return Path(package.origin).with_name("zig")
