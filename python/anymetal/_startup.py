"""Tells the native module of the compiler, the main thread and the exit, and joins any run."""

import atexit
import importlib.util
import os
import threading

from . import _native


def start() -> None:
    ziglang = importlib.util.find_spec("ziglang")
    if ziglang is not None and ziglang.origin is not None:
        _native._set_ziglang(os.path.join(os.path.dirname(ziglang.origin), "zig"))

    _native._set_main_thread(threading.main_thread().ident or 0)
    os.register_at_fork(after_in_child=lambda: _native._set_main_thread(threading.get_ident()))

    # Work in flight uses Python's memory and calls its functions, so it must end first.
    atexit.register(_native._begin_exit)

    if os.environ.get("ANYMETAL_RUN_DIR"):
        from . import _runs  # Most processes are in no run, and are spared the import.

        _runs.join()
