"""The manual's samples for the shell.

Those that install are run by tests/bindings and tests/install, and metalcompute's by
conformance/originals. Those that take hours are cut short here, or only planned by `make`.
"""

import shlex

import pytest

from benchmarks.__main__ import parse_options

from ..manual import ROOT, code_blocks, shell_sample
from ..programs import SHELL, attempt, run

pytestmark = [pytest.mark.only_on("cpu"), pytest.mark.usefixtures("device")]


def test_running_a_program_for_another_package(tmp_path):
    program = "import Metal\nassert Metal.MTLCreateSystemDefaultDevice().name()\n"
    (tmp_path / "script.py").write_text(program + "print('found a device')\n")
    (tmp_path / "test_device.py").write_text(program + "def test_import(): assert Metal\n")
    output = run(*SHELL, "exec 2>&1\n" + shell_sample("docs/switching/README.md"), cwd=tmp_path)
    assert output.startswith("found a device\n") and "1 passed" in output


def test_compiling_two_files(tmp_path):
    (session,) = code_blocks("docs/cli.md", "console")
    command, shown = session.removeprefix("$ ").split("\n", 1)
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "width.h").write_text("constant int width = 2 * RADIUS + 1;\n")
    (tmp_path / "blur.metal").write_text("""#include "width.h"
        kernel void across(device float* x) { x[0] /= width; }
        kernel void down(device float* x) { x[1] /= width; }""")
    (tmp_path / "typo.metal").write_text("kernel void k(device float* x) {\n  x[0] = oops;\n}\n")
    assert run(*SHELL, f"{command} 2>&1", status=1, cwd=tmp_path) == shown


def test_both_ways_to_the_checker_print_the_report(tmp_path):
    page = "docs/checking.md"
    metal, script, report = (code_blocks(page, kind)[0] for kind in ("metal", "python", "text"))
    (tmp_path / "reverse.metal").write_text(metal)
    (tmp_path / "script.py").write_text(script)
    for command in shell_sample(page).splitlines():
        shown = attempt(*SHELL, command, cwd=tmp_path).stderr
        assert shown.removesuffix("anymetal: 1 kernel launch\n").endswith(report)


@pytest.mark.long
def test_the_first_random_kernels():
    command = shell_sample("docs/contributing.md", "tests.fuzz").strip() + " --count 2"
    assert run(*SHELL, command, cwd=ROOT) == "0 of 2 kernels failed on cpu\n"


@pytest.mark.long
def test_the_first_comparisons_with_clang():
    command = shell_sample("docs/contributing.md", "tests.oracle").strip() + " --count 1"
    assert (
        run(*SHELL, command, cwd=ROOT) == "0 findings in 50 structs\n0 findings in 50 expressions\n"
    )


@pytest.mark.long
def test_the_tests_that_show_faults_are_as_many_as_the_page_says():
    page = "docs/corpus-faults.md"
    output = run(*SHELL, shell_sample(page).strip() + " --collect-only --quiet", cwd=ROOT)
    count = sum("::" in line for line in output.splitlines())
    assert f" tests of {count}:" in (ROOT / page).read_text(encoding="utf-8")


def planned_by_make(page, module):
    """For each `make` command of a page, the arguments with which it would run a module."""
    for command in shell_sample(page).splitlines():
        plan = run(*SHELL, command, cwd=ROOT, MAKEFLAGS="--dry-run")
        (line,) = (line for line in plan.splitlines() if f" -m {module} " in line)
        yield shlex.split(line)[3:]


def test_the_ways_to_run_the_benchmark():
    everything, some_kernels, alone, some_parts = map(
        parse_options, planned_by_make("docs/performance.md", "benchmarks")
    )
    assert (everything.names, everything.device, everything.no_peers) == ([], None, False)
    assert (some_kernels.names, some_kernels.device) == (["nbody", "softmax"], ["cpu"])
    assert alone.no_peers and some_parts.names == ["kernels", "launch"]


@pytest.mark.parametrize(
    ("targets", "selection", "runs_rust"),
    [
        ("test", ["-m", "not long"], True),
        ("test-long", ["-m", "long"], False),
        ("test test-long", [], True),
    ],
)
def test_the_two_targets_divide_the_suite(targets, selection, runs_rust):
    plan = run("make", "--dry-run", *targets.split(), "ARGS=", cwd=ROOT)
    (pytest_command,) = (line for line in plan.splitlines() if "/bin/pytest" in line)
    assert shlex.split(pytest_command)[4:] == selection
    assert plan.count("maturin build") == 1
    assert ("cargo test" in plan) == runs_rust


def test_the_ways_to_run_the_corpus():
    everything, sample = planned_by_make("docs/conformance.md", "conformance.coverage")
    assert (everything, sample[0]) == ([], "--sample")
