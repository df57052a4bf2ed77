"""`assert`, which only the checker tests."""

import numpy as np
import pytest

import anymetal as am

FALSE = "kernel void run(device int* x) { assert(++x[0] < 0); }"


def run(device, source, **options):
    x = np.zeros(1, np.int32)
    device.compile(f"#include <metal_stdlib>\n{source}", **options).run(x, threads=1)
    return x[0]


def test_a_false_one_names_its_thread_and_its_callers(bench):
    before = """
    constexpr uint checked(uint at) {
        assert(at < BUG(40, 64) && is_same_v<uint, decltype(at)>);  // error
        return at;
    }
    static_assert(checked(3) == 3);
    """
    says = "thread 40 finds this assertion false [assertions]"
    bench.plant("y[checked(i)] = 1;  // note", says, before=before)


def test_one_in_a_header_or_another_file(checker, tmp_path):
    (tmp_path / "limits.h").write_text("inline void expect(bool holds) { assert(holds); }")
    include = "#include <metal_stdlib>\n"
    (tmp_path / "a.metal").write_text(
        f'{include}#include "limits.h"\nvoid f(int v) {{ expect(v); }}'
    )
    (tmp_path / "b.metal").write_text("void f(int); kernel void run(device int* x) { f(*x); }")
    with pytest.raises(am.KernelError, match=r"limits\.h:1:.*assertion"):
        checker.load(tmp_path).run(np.zeros(1, np.int32), threads=1)


def test_other_devices_leave_the_condition_out(device):
    assert run(device, FALSE) == 0


@pytest.mark.parametrize("prefix", ["#define NDEBUG\n", "#define NDEBUG 1\n"])
def test_ndebug_switches_them_off(checker, prefix):
    assert run(checker, prefix + FALSE) == 0


def test_a_condition_that_does_not_compile_says_how_to_go_on(checker, monkeypatch):
    stale = "kernel void run(device int* x) { assert(gone > 0); x[0] = 1; }"
    with pytest.raises(am.CompileError, match=r"(?s)gone.*no-assertions"):
        run(checker, stale)
    monkeypatch.setenv("ANYMETAL_CHECK", "no-assertions")
    assert run(checker, stale) == 1
