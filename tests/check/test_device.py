"""Choosing the device and its checks, the form of a report, and kernels that must pass."""

import re

import numpy as np
import pytest

import anymetal as am
from benchmarks.cases import CASES

STRAY_READ = "y[i] = x[i + 1];"


def test_it_is_listed_last_and_is_never_the_default(checker, monkeypatch):
    monkeypatch.delenv("ANYMETAL_DEVICE", raising=False)
    assert am.devices()[-1] == checker != am.device()
    monkeypatch.setenv("ANYMETAL_DEVICE", "check")
    assert am.device() == checker


def test_a_check_can_be_switched_off(bench, monkeypatch):
    assert "[reads]" in bench.report(STRAY_READ)
    monkeypatch.setenv("ANYMETAL_CHECK", "nan, no-reads")
    assert bench.run(STRAY_READ).tolist() == [*range(1, 64), 0]
    assert "[writes]" in bench.report("y[i + 1] = 0;")


def test_an_unknown_check_is_refused(bench, monkeypatch):
    monkeypatch.setenv("ANYMETAL_CHECK", "no-race")
    with pytest.raises(am.ArgumentError, match='ANYMETAL_CHECK: .*"no-race".* races'):
        bench.run("")


@pytest.mark.parametrize("bounds", ["ignore", "unchecked"])
def test_the_bounds_option_hides_nothing(checker, bounds):
    library = checker.compile("kernel void poke(device int* x) { x[1] = 1; }", bounds=bounds)
    memory = np.zeros(2, np.int32)
    with pytest.raises(am.KernelError, match="out-of-bounds write"):
        library.poke(memory[:1], threads=1)
    assert not memory.any()


def test_each_fault_is_reported_once(bench):
    report = bench.report("y[i] = x[i + 32];\ny[i] += n / (i % 2);")
    assert report.startswith("kernel `run` has 2 faults\n")
    assert re.findall(r"\[(\w+)\]$", report, re.MULTILINE) == ["division", "reads"]


def test_a_fault_that_makes_a_kernel_endless_is_still_reported(bench):
    report = bench.report("ulong k = 0;\nwhile (x[k] >= 0) ++k;", threads=1)
    assert "stopped before its end" in report and "`x[64]`" in report


def test_threads_are_named_in_as_many_dimensions_as_the_grid_has(checker):
    library = checker.compile("""
    kernel void fill(device int* x, uint2 p [[thread_position_in_grid]]) { x[p.y * 6 + p.x] = 1; }
    """)
    with pytest.raises(am.KernelError) as caught:
        library.fill(np.zeros(29, np.int32), threads=(6, 5), group_size=(4, 3))
    assert "thread (5, 4) ((1, 1) in threadgroup (1, 1)) writes `x[29]`" in str(caught.value)


def test_an_included_file_as_people_save_it(checker, tmp_path):
    folder = tmp_path / "mes noyaux é"
    folder.mkdir()
    header = "\ufeff// é\r\nvoid put(device int* to) {\r\n\t/* é */ to[2] = 1;\r\n}\r\n"
    (folder / "put.h").write_bytes(header.encode())
    (folder / "k.metal").write_text('#include "put.h"\nkernel void k(device int* to) { put(to); }')
    with pytest.raises(am.KernelError) as caught:
        checker.load(folder / "k.metal").k(np.zeros(2, np.int32), threads=1)
    assert f"{folder / 'put.h'}:3:10: error: out-of-bounds write" in str(caught.value)
    assert f"{folder / 'k.metal'}:2:1: note: called from here" in str(caught.value)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_benchmarks_kernels_are_clean(checker, case):
    """Only their first threadgroups, for time. `python -m benchmarks.check --all` runs the rest."""
    arguments = case.arguments()
    before = arguments[case.output].copy()
    threads = [
        min(size, 2 * group) for size, group in zip(case.grid, case.threadgroup, strict=True)
    ]
    kernel = checker.compile(case.source("metal"))[case.name]
    kernel(*arguments, threads=4 if case.name == "nbody" else threads, group_size=case.threadgroup)
    assert not np.array_equal(arguments[case.output], before)


def test_source_that_a_mac_refuses_is_an_error_unless_that_check_is_off(checker, monkeypatch):
    source = "void set(float& v) { v = 1; } kernel void run(device float* x) { set(x[0]); }"
    with pytest.raises(am.CompileError, match=r"(?s)Apple's compiler refuses.*no-strict"):
        checker.compile(source)
    monkeypatch.setenv("ANYMETAL_CHECK", "no-strict")
    with pytest.warns(am.CompileWarning, match="Apple's compiler refuses"):
        checker.compile(source)
