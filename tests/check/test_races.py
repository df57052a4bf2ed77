"""Data races, and every way in which threads may rightly share memory."""

import numpy as np
import pytest

import anymetal as am

ONE_SIMD_GROUP = {"threads": 32, "group_size": 32}
FOUR_GROUPS = {"threads": 64, "group_size": 16}


def test_a_read_after_a_write_needs_a_barrier(bench):
    body = """
    threadgroup float tile[64];
    tile[t] = x[i];  // note
    BUG(, BARRIER);
    if (t >= 32) y[i] = tile[t - 32];  // error
    """
    says = "data race: thread 32 reads `tile[0]`", "thread 0 writes it here"
    bench.plant(body, *says, "no threadgroup_barrier")


def test_a_read_that_comes_too_early_is_one_fault(bench):
    body = """
    threadgroup float tile[64];
    tile[t] = x[i];  // error
    BUG(, BARRIER);
    y[i] = tile[63 - t];  // note
    """
    y = bench.plant(body, "has a fault", "thread 32 writes `tile[32]`", "thread 31 reads it here")
    assert y.tolist() == list(range(63, -1, -1))


@pytest.mark.parametrize("value", ["x[i] + k", "1"])
def test_a_tile_is_refilled_while_it_is_read(bench, value):
    body = f"""
    threadgroup float tile[64];
    for (int k = 0; k < 2; ++k) {{
        tile[t] = {value};  // error
        BARRIER;
        if (t < 32) y[i] += tile[t + 32];  // note
        BUG(, BARRIER);
    }}
    """
    bench.plant(body, "data race")


def test_a_tree_reduction_with_its_barrier_outside_the_loop(bench):
    body = """
    threadgroup float sums[64];
    sums[t] = x[i];
    BARRIER;
    for (uint reach = 32; reach > 0; reach /= 2) {
        if (t < reach) sums[t] += sums[t + reach];  // error, note
        BUG(, BARRIER);
    }
    if (t == 0) y[0] = sums[0];
    """
    assert bench.plant(body, "data race")[0] == 2016


def test_a_scan_in_place(bench):
    body = """
    threadgroup float sums[64];
    sums[t] = 1;
    for (uint reach = 1; reach < 64; reach *= 2) {
        BARRIER;
        float before = t >= reach ? sums[t - reach] : 0;
        BUG(, BARRIER);
        sums[t] += before;
    }
    y[i] = sums[t];
    """
    assert "data race" in bench.report(body)
    assert bench.run(body).tolist() == list(range(1, 65))


def test_threads_write_different_values(bench):
    bench.plant("y[0] = BUG(i, n);  // error, note", "thread 1 writes `y[0]`", "thread 0 writes it")


def test_threadgroups_write_different_values(bench):
    body = "if (t == 0) y[0] = BUG(group, n);  // error, note"
    says = "thread 16 (0 in threadgroup 1) writes `y[0]`", "nothing orders the two threadgroups"
    bench.plant(body, *says, **FOUR_GROUPS)


def test_a_sum_that_is_not_atomic(bench):
    body = "BUG(y[0] += 1, ADD((device atomic_float*)y, 1));  // error, note"
    assert bench.plant(body, "data race")[0] == 64


def test_one_thread_of_each_group_adds_to_a_total(bench):
    body = "if (t == 0) y[BUG(0, group)] += x[i];  // error, note"
    bench.plant(body, "data race", **FOUR_GROUPS)


def test_a_barrier_does_not_order_threadgroups(bench):
    body = """
    y[i] = x[i];  // error
    BARRIER;
    if (y[BUG(min(i + 1, 63u), i ^ 1)] > 99) ADD(count, 1);  // note
    """
    bench.plant(body, "writes `y[16]`", "thread 15 (15 in threadgroup 0) reads it", **FOUR_GROUPS)


def test_a_stencil_in_place(bench):
    body = "if (i < 63) y[i] = BUG(y, x)[i + 1];  // error, note"
    bench.plant(body, "thread 1 writes `y[1]`", "thread 0 reads it")


def test_the_writer_is_also_one_of_the_readers(bench):
    body = """
    float first = y[0];  // note
    BUG(, BARRIER);
    if (t == 63) y[0] = first + 1;  // error
    """
    bench.plant(body, "thread 63 writes `y[0]`")


def test_bytes_are_separate(bench):
    bench.plant("((device uchar*)y)[BUG(i / 2, i)] = i;  // error, note", "data race")


def test_a_narrow_write_within_a_wide_one(bench):
    body = """
    if (i == 0) *(device float4*)y = 1;  // note
    if (i == 40) ((device half*)y)[BUG(7, 8)] = 3;  // error
    """
    bench.plant(body, "byte 2 of `y[3]`")


def test_a_copy_that_crosses_pages_of_the_history(bench):
    body = """
    threadgroup Row rows[2];
    if (t == 0) rows[1] = Row{};  // note
    if (t == 40) rows[BUG(1, 0)].values[699] = 1;  // error
    """
    bench.plant(body, "byte 2796 of `rows[1]`", before="struct Row { int values[700], id; };")


def test_bit_fields_share_their_word(bench):
    body = """
    auto flags = (device Flags*)y;
    if (i == 0) flags[0].low = 1;  // note
    if (i == 40) flags[BUG(0, 1)].high = 1;  // error
    """
    bench.plant(body, "data race", before="struct Flags { uint low : 4, high : 4; };")


def test_a_plain_read_of_an_atomic(bench):
    body = """
    if (t < 32) ADD(count, 1);  // note
    if (t == 40) y[0] = BUG(*(device uint*)count, LOAD(count));  // error
    """
    bench.plant(body, "atomically writes it here")


def test_a_counter_is_cleared_with_no_barrier(bench):
    body = """
    threadgroup uint total;
    if (t == 0) total = 0;  // note
    BUG(, BARRIER);
    ADD((threadgroup atomic_uint*)&total, 1);  // error
    """
    bench.plant(body, "thread 1 atomically writes `total`")


def test_lanes_need_a_simdgroup_barrier(bench):
    body = """
    if (t < 16) scratch[t] = x[i];  // note
    BUG(, SIMD_BARRIER);
    y[i] = scratch[15 - t % 16];  // error
    """
    bench.plant(body, "in the same SIMD-group", **ONE_SIMD_GROUP)


def test_a_simdgroup_barrier_does_not_order_simd_groups(bench):
    body = """
    if (t < 16) scratch[t] = x[i];  // note
    BUG(SIMD_BARRIER, BARRIER);
    y[i] = scratch[t % 16];  // error
    """
    bench.plant(body, "thread 32 reads `scratch[0]`")


def test_lanes_may_talk_through_volatile_memory(bench):
    body = """
    threadgroup float sums[64];
    sums[t] = x[i];
    BARRIER;
    BUG(, volatile) threadgroup float* own = sums + t;
    for (uint reach = 32; reach > 0 && t < 32; reach /= 2) own[0] += own[reach];  // error, note
    if (t == 0) y[0] = sums[0];
    """
    assert bench.plant(body, "data race")[0] == 2016


def test_volatile_does_not_order_simd_groups(bench):
    body = """
    volatile threadgroup float* shared = scratch;
    if (t == 0) shared[0] = 1;  // note
    if (t < BUG(64, 32)) y[i] = shared[0];  // error
    """
    bench.plant(body, "thread 32 reads `scratch[0]`")


def test_a_simd_function_follows_the_reads_of_its_lanes(bench):
    body = """
    float own = y[i] + x[i];  // note
    float total = BUG(own, simd_sum(own));
    if (lane == 0) y[i + 1] = total;  // error
    """
    assert bench.plant(body, "data race")[1] == 496


def test_a_simd_function_does_not_publish_writes(bench):
    body = """
    if (t == 0) scratch[0] = 1;  // note
    y[i] = simd_sum(x[i]);
    BUG(, SIMD_BARRIER);
    y[i] += scratch[0];  // error
    """
    bench.plant(body, "data race", **ONE_SIMD_GROUP)


LAST_GROUP_SUMS = """
    threadgroup bool is_last;
    y[i] = x[i];  // note
    {publish}
    if (t == 0) {{
        {release}
        is_last = ADD(count, 1) == 3;
        {late}
    }}
    BARRIER;
    if (is_last && t == 0) {{
        {acquire}
        float total = 0;
        for (uint k = 0; k < n; ++k) total += y[k];  // error
        STORE(count + 1, total);
    }}
"""
PARTS = {"publish": "BARRIER;", "release": "FENCE;", "late": "", "acquire": "FENCE;"}


@pytest.mark.parametrize(
    "changes",
    [
        {"release": "BUG(, FENCE);"},
        {"acquire": "BUG(, FENCE);"},
        {"publish": "BUG(, BARRIER);"},
        {"release": "BUG(, FENCE);", "late": "FENCE;"},
        {"publish": "BUG(, FENCE); BARRIER;", "release": ""},
    ],
    ids=["no release", "no acquire", "no barrier", "fence after signal", "no thread fences"],
)
def test_the_last_group_sums_what_the_others_wrote(bench, changes):
    bench.plant(LAST_GROUP_SUMS.format(**PARTS | changes), "data race", **FOUR_GROUPS)


def test_fences_alone_order_nothing(bench):
    body = """
    if (i == 0) { y[0] = 1; FENCE; STORE(count, 1); }  // note
    if (i == 48 && BUG(true, LOAD(count) == 1)) { FENCE; y[1] = y[0]; }  // error
    """
    assert bench.plant(body, "data race", **FOUR_GROUPS)[1] == 1


def test_a_lock(bench):
    body = """
    if (lane == 0) {
        while (atomic_exchange_explicit(count, 1, memory_order_relaxed)) {}
        BUG(, FENCE);
        y[0] += 1;  // error, note
        FENCE;
        STORE(count, 0);
    }
    """
    assert bench.plant(body, "data race", threads=256)[0] == 8


def test_a_simd_group_may_wait_for_a_later_one(bench):
    body = """
    if (t == 32) { scratch[0] = 7; BUG(, FENCE); STORE(count, 1); }  // note
    if (t < 32) {
        while (LOAD(count) == 0) {}
        FENCE;
        y[i] = scratch[0];  // error
    }
    """
    assert bench.plant(body, "data race")[0] == 7


def test_every_thread_may_set_and_then_read_the_same_value(bench):
    body = """
    threadgroup float3 shared;
    for (int k = 0; k < 2; ++k) {
        scratch[0] = n;
        shared = float3(weights[0], weights[1], weights[2]);
        y[0] = scratch[0] + shared.z;
    }
    """
    assert bench.run(body, threads=128)[0] == 67


def test_equal_writes_still_race_with_a_reader(bench):
    body = """
    if (t < 32) scratch[0] = n;  // note
    BUG(, BARRIER);
    y[i] = scratch[0];  // error
    """
    bench.plant(body, "thread 32 reads `scratch[0]`")


def test_places_handed_out_by_an_atomic(bench):
    assert sorted(bench.run("y[ADD(count, 1)] = x[i];", **FOUR_GROUPS)) == list(range(64))


def test_what_a_thread_wrote_before_it_returned_is_behind_the_barrier(bench):
    body = """
    if (t == 63) { scratch[0] = 5; return; }
    BARRIER;
    y[i] = scratch[0];
    """
    assert bench.run(body)[0] == 5


def test_one_buffer_bound_twice(checker):
    library = checker.compile("""
    kernel void shift(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
        y[i] = x[i + 1];
    }
    """)
    buffer = checker.zeros(16, np.float32)
    library.shift(buffer, buffer[8:], threads=7)
    with pytest.raises(am.KernelError, match=r"data race: thread 1 writes `y\[1\]`"):
        library.shift(buffer, buffer, threads=7)
