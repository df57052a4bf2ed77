"""Run a Python program for MLX, PyTorch's "mps" device, PyObjC's Metal, metalgpu, pymetallic,
pymetal or metalcompute, with its kernels on anymetal."""

import argparse
import atexit
import contextlib
import functools
import os
import runpy
import sys
from typing import NoReturn

from .. import _runs, profile
from ..compat import _imports
from . import _programs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [-h] [--device ID] [--profile FILE] [--sarif FILE] [--as-mac] "
        "(SCRIPT | -m MODULE) [ARGS ...]"
    )
    _programs.configure(
        parser, "SCRIPT [ARGS ...]", "the program, and the arguments that are passed on to it"
    )
    parser.add_argument(
        "--sarif", metavar="FILE", help="write kernel faults, compile errors and warnings as SARIF"
    )
    parser.add_argument(
        "--as-mac", action="store_true", help="tell the code in this folder that it is on a Mac"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")


def run(options: argparse.Namespace) -> int:
    words = _programs.words(options)
    if not words:
        options.refuse("give a script, or -m and a module")

    program = words[0]
    folder = os.getcwd()
    if not options.is_module:
        folder = os.path.dirname(os.path.realpath(program, strict=True))
    if not sys.flags.safe_path:
        sys.path[0] = folder
    sys.argv = words
    _imports.install_for_program(options.device, options.as_mac)
    _end_at_exit(_runs.Run(options.sarif))

    try:
        with profile(options.profile) if options.profile else contextlib.nullcontext():
            if options.is_module:
                runpy.run_module(_imports.real_name(program), run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(os.path.abspath(program), run_name="__main__")
    except Exception as error:
        _report(error)
        return 1
    return 0


def _end_at_exit(run: _runs.Run) -> None:
    """The program lasts until its threads and exit handlers end, unless it cuts them short."""
    end, exit_now = functools.cache(functools.partial(_end, run)), os._exit

    def end_and_exit(status: int) -> NoReturn:
        try:
            end()
        finally:
            exit_now(status)

    atexit.register(end)
    os._exit = end_and_exit


def _end(run: _runs.Run) -> None:
    if run.is_in_first_process:
        summary = run.summary()
        run.end()
        with contextlib.suppress(OSError, ValueError):  # The program may have closed a stream.
            sys.stdout.flush()
        with contextlib.suppress(OSError, ValueError):
            print(summary, file=sys.stderr)


def _report(error: Exception) -> None:
    """Shows an error as Python would, without the frames that started the program."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, runpy.__name__):
        traceback = traceback.tb_next
    sys.excepthook(type(error), error.with_traceback(traceback), traceback)
