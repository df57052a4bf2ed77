"""Run a Python program with Metal, objc, Foundation, metalgpu, pymetallic, pymetal and
metalcompute served by anymetal."""

import argparse
import contextlib
import os
import runpy
import sys

from .. import device, profile
from ..compat import _imports
from . import _programs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--device ID] [--profile FILE] (SCRIPT | -m MODULE) [ARGS ...]"
    _programs.configure(
        parser, "SCRIPT [ARGS ...]", "the program, and the arguments that are passed on to it"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")


def run(options: argparse.Namespace) -> int:
    words = _programs.words(options)
    if not words:
        options.refuse("give a script, or -m and a module")
    if options.device is not None:
        os.environ["ANYMETAL_DEVICE"] = device(options.device).id

    program = words[0]
    folder = os.getcwd()
    if not options.is_module:
        folder = os.path.dirname(os.path.realpath(program, strict=True))
    if not sys.flags.safe_path:
        sys.path[0] = folder
    sys.argv = words
    _imports.install()
    inherited = filter(None, [_imports.SHIMS, os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(inherited)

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


def _report(error: Exception) -> None:
    """Shows an error as Python would, without the frames that started the program."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, runpy.__name__):
        traceback = traceback.tb_next
    sys.excepthook(type(error), error.with_traceback(traceback), traceback)
