"""Build or run a native Metal program, with anymetal's compilers, headers and libMetal.so."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import anymetal_sdk.environment

from .. import Error, _profile, device
from . import _programs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--device ID] [--profile FILE] [COMMAND [ARGS ...]]"
    _programs.configure(
        parser, "COMMAND [ARGS ...]", "what to run; without it, the environment is printed"
    )


def run(options: argparse.Namespace) -> int:
    words = _programs.words(options)
    if options.profile and not words:
        options.refuse("--profile needs a command")
    try:
        # A Mac has the real thing, so one script serves both systems.
        variables = {} if sys.platform == "darwin" else anymetal_sdk.environment.variables()
        if options.device is not None:
            variables["ANYMETAL_DEVICE"] = device(options.device).id
        if not words:
            print(*(f"export {name}={shlex.quote(it)}" for name, it in variables.items()), sep="\n")
            return 0
        os.environ.update(variables)
        if options.profile:
            return _run_with_profile(words, options.profile)
        anymetal_sdk.become(words)
    except anymetal_sdk.ToolError as error:
        raise Error(str(error)) from None


def _run_with_profile(words: list[str], path: str) -> int:
    with open(path, "w", encoding="utf-8") as file, tempfile.TemporaryDirectory() as folder:
        try:
            status = subprocess.call(words, env=os.environ | {"ANYMETAL_TRACE_DIR": folder})
        finally:
            traces = {int(trace.name): _spans_in(trace) for trace in Path(folder).iterdir()}
            _profile.write(file, traces)
    return status if status >= 0 else 128 - status


def _spans_in(trace: Path) -> Iterator[_profile.Span]:
    """Reads what a process wrote as it exited."""
    with trace.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            category, start, length, thread, details, name = line.removesuffix("\n").split("\t", 5)
            yield category, name, float(start), float(length), int(thread), details
