"""Exit finishes committed work, reports what failed unseen, and is clean whatever threads do."""

import textwrap

import pytest

from .helpers import COMMON, PRELUDE, python, run_script

pytestmark = pytest.mark.in_a_new_process
reports_stray_writes = pytest.mark.not_on("metal")


def complaints(script, device):
    header = f"import numpy as np, anymetal as am\nlibrary = am.compile({PRELUDE + COMMON!r})\n"
    result = python("-c", header + textwrap.dedent(script), ANYMETAL_DEVICE=device.id)
    assert result.returncode == 0, result.stderr
    return result.stderr.splitlines()


def test_work_in_flight_at_exit_finishes(device):
    script = """
    library = am.compile(SOURCE)
    x = np.zeros(1 << 20, np.uint32)
    view = am.zeros(16).numpy()
    for _ in range(100):
        last = library.increment.submit(x, threads=x.size)

    def go_on(_, x=x, increment=library.increment):
        increment.submit(x, threads=1).on_completed(lambda _: print(x[0]))

    last.on_completed(go_on)
    unfinished = am.device().command_queue().command_buffer().compute()
    del library, last, x
    """
    assert run_script(script, device) == "101\n"


STRAY = "library.poke.submit(x, 99, threads=1)"
UNSEEN = {
    "dropped": f"x = np.zeros(4, np.uint32); {STRAY}",
    "kept": f"x = np.zeros(4, np.uint32); kept = {STRAY}",
    "never read": f"x = am.zeros(4, np.uint32); {STRAY}",
    "never freed": f"""
        import ctypes
        x = am.zeros(4, np.uint32); {STRAY}
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(x))""",
    "with a callback": f"x = am.zeros(4, np.uint32); {STRAY}.on_completed(id)",
    "command buffer": """
        commands = am.device().command_queue().command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(library.poke)
            encoder.set_buffer(0, am.zeros(4, np.uint32))
            encoder.set_bytes(1, np.int64(99))
            encoder.dispatch_threads(1)
        commands.commit()""",
    "before a fork": f"""
        import os, time, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x = am.zeros(4, np.uint32); kept = {STRAY}
        while not kept.done: time.sleep(0.01)
        if os.fork(): os.wait()""",
}


@reports_stray_writes
@pytest.mark.parametrize("case", UNSEEN)
def test_an_error_that_nobody_saw_is_printed_once(device, case):
    (line,) = complaints(UNSEEN[case], device)
    assert "nobody waited for" in line and "`poke`" in line and "offset 396" in line


@reports_stray_writes
@pytest.mark.parametrize("way", ["kept.wait()", "x.numpy()"])
def test_an_error_that_was_raised_is_not_printed(device, way):
    script = f"""
    x = am.zeros(4, np.uint32); kept = {STRAY}
    try:
        {way}
    except am.KernelError:
        pass
    """
    assert complaints(script, device) == []


@pytest.mark.only_on("cpu")
def test_a_timeout_is_printed_and_cancelled_work_is_not(device):
    script = """
    spin = am.compile("kernel void spin() { while (true) {} }").spin
    spin.submit(threads=1).cancel()
    spin.submit(threads=1, timeout=0.01)
    """
    (line,) = complaints(script, device)
    assert "timeout" in line


DAEMONS = {
    "calling": "library.increment(x, threads=1000)",
    "calling with an array": "library.increment(np.zeros(2000, np.uint32)[::2], threads=1000)",
    "submitting": "library.increment.submit(x, threads=1000)",
    "with callbacks": "library.nothing.submit(threads=1).on_completed(lambda _: time.sleep(0));"
    "library.nothing(threads=1)",
    "allocating": "am.zeros(64).numpy()",
    "compiling": "am.compile(f'kernel void k_{time.time_ns()}() {{}}')",
    "generating code": "library.increment(x, threads=1000, group_size=next(sizes))",
    "waiting": "am.device().event().wait(1, timeout=0.001)",
    "making queues": "c = am.device().command_queue().command_buffer(); c.commit(); c.wait()",
    "in Python code that we call": "library.nothing(threads=Slow())",
}


@pytest.mark.parametrize("activity", DAEMONS)
def test_exit_while_daemon_threads_are_busy(device, activity):
    script = f"""
    import itertools, threading, time
    library, x = am.compile(SOURCE), am.zeros(1000, np.uint32)
    started, sizes = threading.Barrier(4), itertools.cycle(range(1, 1000))

    class Slow:
        def __index__(self):
            time.sleep(0.001)
            return 1

        # Keeps Python finalising until each thread has asked for the GIL.
        def __del__(self, sleep=time.sleep, is_finalizing=__import__("sys").is_finalizing):
            if is_finalizing():
                sleep(0.1)

    def step():
        {DAEMONS[activity]}

    def for_ever():
        step()
        started.wait()
        while True:
            step()

    for _ in range(3):
        threading.Thread(target=for_ever, daemon=True).start()
    started.wait()
    time.lingering = Slow()
    print("leaving")
    """
    assert run_script(script, device) == "leaving\n"


def test_a_later_exit_function_can_still_use_threads(device):
    script = """
    import atexit, queue, sys, threading

    def last():
        requests.put(3)
        thread.join()
        print(x.tolist())

    atexit.register(last)
    import numpy as np, anymetal as am
    k = am.compile("kernel void k(device int* x, constant int& n) { x[0] = n; }").k
    x, requests = np.zeros(1, np.int32), queue.Queue()
    thread = threading.Thread(target=lambda: k(x, requests.get(), threads=1), daemon=True)
    thread.start()
    """
    result = python("-c", textwrap.dedent(script), ANYMETAL_DEVICE=device.id)
    assert (result.returncode, result.stdout, result.stderr) == (0, "[3]\n", "")
