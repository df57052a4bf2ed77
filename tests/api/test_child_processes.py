"""The compiler is a child process, whatever the host does about those."""

import shlex

import pytest

from anymetal import _native

from .helpers import run_script

pytestmark = pytest.mark.only_on("cpu")

HOSTS = {
    "plain": "",
    "ignores SIGCHLD": "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
    "reaps children": """
def reap():
    while True:
        with contextlib.suppress(ChildProcessError):
            os.wait()
threading.Thread(target=reap, daemon=True).start()""",
}


@pytest.fixture(params=HOSTS)
def run(request, device, tmp_path):
    # As in a program in C, SIGPIPE is fatal.
    preamble = f"""import contextlib, os, signal, threading
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
{HOSTS[request.param]}
"""
    return lambda script, **variables: run_script(
        script, device, preamble, ANYMETAL_CACHE_DIR=tmp_path / "cache", **variables
    )


def faulty_compiler(folder, fault):
    """A compiler that tells its version, and else runs `fault`, in which `real` does the work."""
    path, _ = _native._compiler()
    script = folder / "a b" / path.name
    script.parent.mkdir()
    script.write_text(f"""#!/bin/sh
real() {{ {shlex.quote(str(path))} "$@"; }}
case "$*" in *--version*) real "$@"; exit;; esac
{fault}
""")
    script.chmod(0o755)
    return script


def test_kernels_compile_and_errors_are_reported(run):
    script = """
    x = np.zeros(1, np.uint32)
    am.compile("kernel void k(device uint* x) { x[0] = 7; }").k(x, threads=1)
    try:
        am.compile("kernel void k() { oops; }")
    except am.CompileError as error:
        print(x[0], "oops" in str(error))
    """
    assert run(script) == "7 True\n"


@pytest.mark.parametrize(
    "fault",
    ['real "$@"; exit 1', 'real "$@"; kill -KILL $$', "kill -KILL $$"],
    ids=["fails after its output", "crashes after its output", "crashes before reading"],
)
def test_a_compiler_that_fails_is_never_believed(run, tmp_path, fault):
    script = """
    try:
        am.compile("kernel void k() {}" + " " * 2_000_000)
    except am.DeviceError as error:
        print("the compiler failed" in str(error))
    """
    assert run(script, ANYMETAL_CLANG=faulty_compiler(tmp_path, fault)) == "True\n"


def test_a_compiler_past_its_limit_is_ended(run, tmp_path):
    fault = f"echo $$ >{shlex.quote(str(tmp_path / 'pid'))}; exec sleep 1000"
    script = f"""
    import pathlib, time
    am._native._compiler()
    os.environ["ANYMETAL_COMPILE_SECONDS"] = "1"
    try:
        am.compile("kernel void k() {{}}")
    except am.CompileError as error:
        print("more than 1 s" in str(error))
    status = pathlib.Path("/proc", open({str(tmp_path / "pid")!r}).read().strip(), "status")
    with contextlib.suppress(OSError):
        while "zombie" not in status.read_text():
            time.sleep(0.01)
    """
    assert run(script, ANYMETAL_CLANG=faulty_compiler(tmp_path, fault)) == "True\n"
