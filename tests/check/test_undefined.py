"""Values that were never written or that come from an inactive lane, and their harmless uses."""

import pytest

PARTIAL_SIMD_GROUP = {"threads": 20, "group_size": 20}


def test_an_accumulator(bench):
    body = """
    float sum BUG(, = 0);
    for (uint k = 0; k < 4; ++k) sum += weights[k];  // error
    y[i] = sum;  // note
    """
    says = "uninitialised value: thread 0 reads `sum` before", "reaches `y[0]`"
    assert bench.plant(body, *says)[0] == 10


def test_a_vector_accumulator(bench):
    body = """
    float4 sum BUG(, = 0);
    sum += x[i];  // error
    if (i < 16) ((device float4*)y)[i] = sum;  // note
    """
    bench.plant(body, "reads `sum`")


def test_a_variable_that_one_path_leaves_unset(bench):
    body = """
    float scale;
    if (i < 40) scale = 2; BUG(, else scale = 1);
    y[i] = x[i] * scale;  // error, note
    """
    bench.plant(body, "thread 40 reads `scale`")


def test_a_variable_is_new_in_each_iteration(bench):
    body = """
    for (int k = 0; k < 2; ++k) {
        float step;
        if (BUG(k == 0, true)) step = 1;
        y[i] += step;  // error, note
    }
    """
    bench.plant(body, "reads `step`")


def test_an_array_is_new_in_each_call(bench):
    before = """
    float pick(uint filled, uint k) {
        float values[4];
        for (uint j = 0; j < filled; ++j) values[j] = j;
        return values[k];  // error
    }
    """
    body = "y[i] = pick(4, 3) + pick(BUG(3, 4), 3);  // note"
    bench.plant(body, "reads `values[3]`", before=before)


def test_a_condition(bench):
    body = """
    bool found BUG(, = false);
    if (x[i] > 9) found = true;
    if (found) y[i] = 1;  // error, note
    """
    bench.plant(body, "reads `found`", "decides a branch")


def test_an_index(bench):
    body = """
    uint best BUG(, = 0);
    if (i > 9) best = 3;
    y[i] = x[best];  // error, note
    """
    bench.plant(body, "reads `best`", "part of an address")


def test_a_member_of_a_struct(bench):
    body = """
    Pair pair;
    pair.key = i;
    BUG(, pair.value = 1);
    y[i] = pair.value;  // error, note
    """
    bench.plant(body, "byte 4 of `pair`", before="struct Pair { uint key; float value; };")


def test_a_function_that_returns_nothing(bench):
    before = "float sign_of(float v) { if (v > 0) return 1; BUG(, return 0); }  // error"
    bench.plant("y[i] = sign_of(x[i]);  // note", "never set", before=before)


def test_threadgroup_memory_that_is_partly_filled(bench):
    body = """
    threadgroup float tile[64];
    if (t < BUG(60, 64)) tile[t] = x[i];
    BARRIER;
    y[i] = tile[63 - t];  // error, note
    """
    bench.plant(body, "thread 0 reads `tile[63]`")


def test_threadgroup_memory_does_not_outlive_its_group(bench):
    body = """
    if (t == 0 && BUG(group == 0, true)) scratch[2] = 1;
    BARRIER;
    y[i] = scratch[2];  // error, note
    """
    bench.plant(body, "thread 32 (0 in threadgroup 1) reads `scratch[2]`", group_size=32)


def test_a_value_is_followed_from_thread_to_thread(bench):
    body = """
    float own BUG(, = 0);
    if (t == 40) scratch[0] = own + 1;  // error
    BARRIER;
    if (t == 3) y[0] = scratch[0];  // note
    """
    bench.plant(body, "thread 40 reads `own`", "in thread 3")


def test_a_whole_vector_that_is_copied_out(bench):
    body = """
    threadgroup float4 tile[16];
    if (t < BUG(15, 16)) tile[t] = x[i];
    BARRIER;
    if (t < 16) ((device float4*)y)[t] = tile[t];  // error, note
    """
    bench.plant(body, "reads `tile[15]`")


def test_bins_that_are_never_cleared(bench):
    body = """
    threadgroup atomic_uint bins[4];
    BUG(, if (t < 4) STORE(&bins[t], 0));
    BARRIER;
    ADD(&bins[t % 4], 1);  // error, note
    """
    bench.plant(body, "reads `bins[0]`", "updated atomically")


def test_partial_sums_of_simd_groups_that_do_not_exist(bench):
    body = """
    threadgroup float partial[32];
    float sum = simd_sum(x[i]);
    if (lane == 0) partial[t / 32] = sum;
    BARRIER;
    float own = partial[lane];  // error
    y[i] = simd_sum(BUG(own, lane < 2 ? own : 0));  // note
    """
    assert bench.plant(body, "thread 2 reads `partial[2]`")[0] == 2016


def test_zero_times_garbage_may_be_nan(bench):
    body = """
    float garbage;
    y[i] = BUG(garbage * 0, select(garbage, 0.0f, true));  // error, note
    """
    bench.plant(body, "reads `garbage`")


def test_the_librarys_branches_pass_the_doubt_on(bench):
    body = """
    bool flag;
    float chosen = select(1.0f, 2.0f, flag);  // error
    y[i] = BUG(chosen, 1);  // note
    """
    bench.plant(body, "reads `flag`")


def test_a_choice_passes_the_doubt_on(bench):
    body = """
    float limit, low = 1, high = 2;
    float chosen = limit > 0 ? low : high;  // error
    y[i] = BUG(chosen, 1);  // note
    """
    bench.plant(body, "reads `limit`", "reaches `y[0]`")


def test_a_choice_puts_in_doubt_what_either_side_sets(bench):
    body = """
    float limit BUG(, = 0), one = 0, other = 0;
    float chosen = limit > 0 ? (one = 1) : (other = 1);  // error
    y[i] = one;  // note
    """
    bench.plant(body, "reads `limit`", "reaches `y[0]`")


def test_a_choice_that_writes_memory_is_a_branch(bench):
    body = """
    float limit BUG(, = 0), low = 1;
    float chosen = limit > 0 ? (y[i] = 1) : low;  // error, note
    """
    bench.plant(body, "reads `limit`", "decides a branch")


def test_a_scan_whose_upper_lanes_are_thrown_away(bench):
    body = """
    threadgroup long partial[32];
    if (t < 2) partial[t] = 5 - t;
    BARRIER;
    long best = partial[lane];  // error
    for (uint reach = 1; reach < 32; reach *= 2) {
        uint2 other = simd_shuffle_and_fill_up(as_type<uint2>(best), uint2(0), reach);
        best = larger(best, as_type<long>(other));
    }
    if (t < BUG(3, 2)) y[t] = best;  // note
    """
    before = "long larger(long a, long b) { return a >= b ? a : b; }"
    assert bench.plant(body, "thread 2 reads `partial[2]`", before=before)[1] == 5


def test_a_matrix_accumulator(bench):
    body = """
    simdgroup_float8x8 a, sum BUG(, (0));
    simdgroup_load(a, x);
    simdgroup_multiply_accumulate(sum, a, a, sum);  // error
    simdgroup_store(sum, y);  // note
    """
    bench.plant(body, "reads `sum`", threads=32, group_size=32)


def test_a_bit_field(bench):
    body = """
    Flags flags;
    flags.low = 3;  // error
    y[i] = flags.BUG(high, low);  // note
    """
    assert bench.plant(body, "`flags`", before="struct Flags { uint low : 4, high : 4; };")[0] == 3


HARMLESS = {
    "float3 padding": "if (i < 16) ((device float3*)y)[i] = normalize(float3(x[i], 1, 2)) * 2;",
    "float3 by components": "float3 v; v.x = v.y = v.z = 1; if (i < 9) ((device float3*)y)[i] = v;",
    "matrix padding": "float3x3 m(2); if (i == 0) *(device float3x3*)y = transpose(m * m);",
    "struct padding": """
        struct Gappy { uchar tag; float value; } gappy;
        gappy.tag = 1, gappy.value = 2;
        if (i < 32) ((device Gappy*)y)[i] = gappy;""",
    "an unused member": """
        struct Hit { bool found; float where; } hit, copy;
        hit.found = false;
        copy = hit;
        if (copy.found) y[i] = copy.where;
        if (i < 32) ((device Hit*)y)[i] = copy;""",
    "an unused component": "float4 v; v.xy = 1; y[i] = (exp(v) * 2 + fmax(v, 0)).y;",
    "a discarded result": "float g = scratch[t % 16]; g = pow(tanh(g), sin(g)); y[i] = n ? 1 : g;",
    "an output parameter": "float c; float s = sincos(x[i], c); y[i] = s + c;",
    "bytes packed one by one": """
        uint word;
        for (int k = 0; k < 32; k += 8) word = (word & ~(255u << k)) | 1u << k;
        y[i] = word;""",
    "bits shifted out": "uint word; for (int k = 0; k < 4; ++k) word = word << 8 | 1; y[i] = word;",
    "part of a wide read": "uchar4 b; b.x = 1; y[i] = as_type<uint>(b) & 255;",
    "a divisor that is never used": "int2 a = 6, b; b.x = 3; y[i] = (a / b).x;",
    "a broadcast from the lane that has it": """
        float v;
        if (lane == 0) v = x[i];
        y[i] = simd_broadcast_first(v) + simd_shuffle(v, 0);""",
    "an exchange": """
        auto word = (threadgroup atomic_uint*)scratch;
        if (t == 0) atomic_exchange_explicit(word, 0, memory_order_relaxed);
        BARRIER;
        y[i] = scratch[0];""",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_undefined_may_be_carried_along(bench, name):
    bench.run(HARMLESS[name])  # Any finding would raise.


def test_a_reduction_in_a_partial_simd_group(bench):
    body = """
    float sum = x[i];
    for (uint reach = 16; reach > 0; reach /= 2) {
        float other = simd_shuffle_down(sum, reach);  // error
        if (BUG(true, lane + reach < 20)) sum += other;
    }
    if (lane == 0) y[0] = sum;  // note
    """
    y = bench.plant(body, "inactive lane: ", "which is not active", **PARTIAL_SIMD_GROUP)
    assert y[0] == 190


def test_a_shuffle_under_a_branch(bench):
    body = """
    float other = BUG(0, simd_shuffle_xor(x[i], 1));
    if (lane % 2 == 0) y[i] = BUG(simd_shuffle_xor(x[i], 1), other);  // error, note
    """
    bench.plant(body, "thread 0 takes a value from lane 1")


def test_a_broadcast_from_a_lane_that_has_returned(bench):
    body = """
    if (lane == 0) return;
    uint first = BUG(simd_broadcast(i, 0), simd_broadcast_first(i));  // error
    y[i] = x[first];  // note
    """
    bench.plant(body, "thread 1 takes a value from lane 0", "part of an address")


def test_a_vector_from_an_inactive_lane_of_a_quad(bench):
    body = """
    if (i >= 15) return;
    float4 next = quad_shuffle_down(float4(x[i]), 1);  // error
    if (BUG(true, i < 14)) ((device float4*)y)[i] = next;  // note
    """
    bench.plant(body, "thread 14 takes a value from lane 15")


@pytest.mark.parametrize("active", ["true", "lane % 3 != 1"])
def test_the_librarys_own_shuffles_heed_the_active_lanes(bench, active):
    body = f"""
    if ({active}) {{
        y[i] = simd_prefix_inclusive_sum(x[i]) + simd_prefix_exclusive_product(1.0f)
            + quad_sum(x[i]) + quad_prefix_exclusive_sum(x[i]) + simd_max(x[i]) * simd_all(i < n);
    }}
    """
    assert bench.run(body, threads=19, group_size=19)[0] > 0
