"""Living inside someone's process: threads, the GIL, memory, signals, fork and exit."""

import concurrent.futures
import sys
import threading

import numpy as np
import pytest

from .helpers import build, evaluate, run_script


def test_eight_threads_compile_and_launch_at_once(device):
    shared = device.zeros(64, np.uint32)
    start = threading.Barrier(8)

    def work(number):
        start.wait()
        results = [evaluate(device, f"x * {factor}", x=2) for factor in (number, 12345)]
        own = np.zeros(500, np.uint32)
        for _ in range(50):
            build(device).increment(own, threads=own.size)
            build(device).increment.submit(shared, threads=64)
        return results, set(own.tolist())

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [([2 * n, 24690], {50}) for n in range(8)]
    assert (shared.numpy() == 400).all()


def lets_other_threads_run(action):
    """Whether a waiting thread gets the GIL during one of many calls of `action(attempt)`."""
    go, ran = threading.Lock(), []
    go.acquire()
    thread = threading.Thread(target=lambda: ran.append(go.acquire()))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Python itself now never takes the GIL away.
    try:
        go.release()
        for attempt in range(1000):
            action(attempt)
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_compiling_releases_the_gil(device):
    assert lets_other_threads_run(lambda n: device.compile(f"kernel void unique_{n}() {{}}"))


def test_a_launch_releases_the_gil(device):
    kernel, x = build(device).increment, device.zeros(1 << 20, np.uint32)
    kernel.prepare(x, threads=1 << 20)
    assert lets_other_threads_run(lambda _: kernel(x, threads=1 << 20))


def test_waiting_releases_the_gil(commands, gate):
    commands.commit()
    assert lets_other_threads_run(lambda _: commands.wait(timeout=0.01))


@pytest.mark.in_a_new_process
def test_ctrl_c_ends_a_wait(device):
    script = """
    import signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    commands = am.device().command_queue().command_buffer()
    commands.wait_for_event(am.device().event(), 1)
    commands.commit()
    try:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        commands.wait()
    except KeyboardInterrupt:
        print("interrupted")
    """
    assert run_script(script, device) == "interrupted\n"


@pytest.mark.in_a_new_process
@pytest.mark.not_on("metal")  # It counts Linux's threads.
def test_dropped_queues_leave_no_threads(device):
    script = """
    import os
    am.zeros(1)
    before = len(os.listdir("/proc/self/task"))
    for _ in range(300):
        commands = am.device().command_queue().command_buffer()
        commands.commit()
        commands.wait()
    print(len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run_script(script, device)) < 30


@pytest.mark.in_a_new_process
def test_after_a_fork_the_cpu_works_and_others_say_why_not(device):
    script = """
    import os, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    library, x = am.compile(SOURCE), np.zeros(1 << 20, np.uint32)
    library.increment.submit(x, threads=x.size).wait()
    if os.fork() == 0:
        try:
            library.increment(x, threads=x.size)
            library.append_digit.submit(x, 3, threads=1).wait()
            print(x[0], x[-1])
        except am.DeviceError as error:
            print("fork" in str(error))
    else:
        status = os.wait()[1]
        library.increment(x, threads=x.size)
        print(status, x[0])
    """
    child = "23 2" if device.id == "cpu" else "True"
    assert run_script(script, device).splitlines() == [child, "0 2"]


LOOPS = {
    "launches": (1_000_000, "library.scale(buffer, 1.0, threads=4)"),
    "host arrays": (100_000, "library.scale(np.ones(8, np.float32)[::2], k=1.0, threads=4)"),
    "submissions": (100_000, "library.scale.submit(np.ones(4, np.float32), 1.0, threads=4)"),
    "wrong arguments": (100_000, "fails(library.scale, buffer, [1.0, 'x'], threads=4)"),
    "failing kernels": (100_000, "fails(library.scale, buffer, 1.0, threads=5)"),
    "allocations": (10_000, "x = am.zeros(1 << 14); library.scale(x, 2, threads=4); x.numpy()"),
    "callbacks": (50_000, "c = queue.command_buffer(); c.on_completed(id); c.commit(); c.wait()"),
}


@pytest.mark.long
@pytest.mark.in_a_new_process
@pytest.mark.parametrize("loop", LOOPS)
def test_memory_stays_flat(device, loop):
    count, body = LOOPS[loop]
    script = f"""
    import contextlib, os, subprocess, sys
    library, buffer, queue = am.compile(SOURCE), am.zeros(4), am.device().command_queue()

    def fails(kernel, *arguments, **keywords):
        with contextlib.suppress(am.Error):
            kernel(*arguments, **keywords)

    def resident_kib_after(count):
        for _ in range(count):
            {body}
        library.nothing(threads=1)
        if sys.platform == "darwin":
            return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024

    before = resident_kib_after({count} // 10)
    print(resident_kib_after({count}) - before)
    """
    assert int(run_script(script, device)) < 4096
