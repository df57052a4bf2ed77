"""Threads at different barriers, and integer division by zero."""

import pytest


def test_a_barrier_on_each_side_of_a_branch(bench):
    body = """
    if (BUG(t < 32, n < 32)) {
        BARRIER;  // error
    } else {
        BARRIER;  // note
    }
    """
    bench.plant(body, "divergent barrier: thread 0 waits", "thread 32 waits at this one")


def test_some_lanes_skip_a_barrier(bench):
    body = """
    if (BUG(t < 5, group == 0)) BARRIER;  // error
    BARRIER;  // note
    """
    bench.plant(body, "thread 5 waits at this one", threads=32, group_size=32)


def test_a_loop_whose_length_depends_on_the_thread(bench):
    body = """
    for (uint k = BUG(t, 0); k < 80; k += 64) {
        BARRIER;  // error
    }
    BARRIER;  // note
    """
    bench.plant(body, "thread 16 waits at this one")


def test_one_barrier_reached_through_different_calls(bench):
    before = "void wait() { BARRIER; }  // error, note"
    body = """
    if (BUG(t % 2, n % 2)) wait();  // note
    else wait();  // note
    """
    bench.plant(body, "divergent barrier", before=before)


def test_threads_that_have_returned_do_not_count(bench):
    body = """
    if (t >= 16) return;
    scratch[t] = x[i];
    BARRIER;
    y[i] = scratch[15 - t];
    """
    assert bench.run(body)[0] == 15


def test_a_simdgroup_barrier_concerns_one_simd_group(bench):
    assert bench.run("if (t < 32) SIMD_BARRIER; BARRIER; y[i] = 1;", threads=50).sum() == 50


@pytest.mark.parametrize("expression", ["n / i", "n % i", "-7 / int(i)", "ulong(n) % i"])
def test_a_division_by_zero(bench, expression):
    body = f"if (BUG(true, i > 0)) y[i] = {expression};  // error"
    bench.plant(body, "division by zero: thread 0")


def test_a_vector_division_by_zero(bench):
    bench.plant("y[i] = (uint2(n) / uint2(1, i ^ BUG(9, 99))).x;  // error", "thread 9 divides")


def test_a_float_may_be_divided_by_zero(bench):
    assert bench.run("y[i] = 1 / x[i];")[0] == float("inf")
