"""Accesses out of bounds in each address space, and misaligned ones."""


def test_a_device_read_past_the_end(bench):
    body = "y[i] = BUG(true, i + 1 < n) ? x[i + 1] : 0;  // error"
    y = bench.plant(body, "out-of-bounds read: thread 63 reads `x[64]`, but `x` has 64 elements")
    assert y.tolist() == [*range(1, 64), 0]


def test_a_device_write_under_a_loose_guard(bench):
    body = """
    if (BUG(i > n, i >= n)) return;
    y[i] = 1;  // error
    """
    says = "out-of-bounds write: thread 64 (0 in threadgroup 1) writes `y[64]`"
    bench.plant(body, says, threads=128)


def test_a_negative_index(bench):
    bench.plant("y[i] = x[BUG(int(i) - 1, max(int(i) - 1, 0))];  // error", "reads `x[-1]`")


def test_an_unsigned_index_that_wraps(bench):
    bench.plant("y[i] = x[BUG(i - 1, (i - 1) % n)];  // error", "reads `x[4294967295]`")


def test_a_vector_that_straddles_the_end(bench):
    body = """
    auto triples = (device const packed_float3*)x;
    if (i < BUG(22, 21)) y[i] = length(float3(triples[i]));  // error
    """
    bench.plant(body, "thread 21 reads 12 bytes at `x[63]`")


def test_a_constant_buffer(bench):
    body = "y[i] = weights[i % BUG(5, 4)];  // error"
    bench.plant(body, "reads `weights[4]`, but `weights` has 4 elements")


def test_a_reference_used_as_an_array(bench):
    bench.plant("y[i] = (&n)[BUG(1, 0)];  // error", "reads byte 4 of `n`, but `n` has 4 bytes")


def test_a_table_at_program_scope(bench):
    before = "constant float taps[3] = {1, 2, 1};"
    body = "for (int k = 0; BUG(k <= 3, k < 3); ++k) y[i] += taps[k];  // error"
    bench.plant(body, "reads `taps[3]`, but `taps` has 3 elements", before=before)


def test_a_threadgroup_write(bench):
    body = """
    threadgroup float tile[BUG(32, 64)];
    tile[t] = x[i];  // error
    """
    bench.plant(body, "thread 32 writes `tile[32]`, but `tile` has 32 elements")


def test_a_threadgroup_read_in_two_dimensions(bench):
    body = """
    threadgroup float tile[8][8];
    tile[t / 8][t % 8] = x[i];
    BARRIER;
    y[i] = tile[BUG(t / 8 + 1, 7 - t / 8)][3];  // error
    """
    bench.plant(body, "thread 56 reads `tile[8][3]`")


def test_threadgroup_memory_that_the_host_made_too_small(bench):
    body = "if (t < BUG(17, 16)) scratch[t] = 1;  // error"
    bench.plant(body, "writes `scratch[16]`, but `scratch` has 16 elements")


def test_a_local_write(bench):
    body = """
    float window[4];
    for (int k = 0; k < BUG(5, 4); ++k) window[k] = k;  // error
    y[i] = window[i % 4];
    """
    bench.plant(body, "thread 0 writes `window[4]`")


def test_a_local_read_through_a_function(bench):
    before = """
    float last(thread const float* values, uint length) {
        return values[BUG(length, length - 1)];  // error
    }
    """
    body = """
    float pair[2] = {1, 2};
    y[i] = last(pair, 2);  // note
    """
    bench.plant(body, "reads `pair[2]`", "called from here", before=before)


def test_a_metal_array(bench):
    body = """
    array<float, 3> three = {1, 2, 3};
    y[i] = three[i % BUG(4, 3)];  // error
    """
    bench.plant(body, "thread 3 reads `three[3]`")


def test_a_component_of_a_vector(bench):
    body = """
    float2 pair = x[i];
    y[i] = pair[i % BUG(3, 2)];  // error
    """
    bench.plant(body, "reads byte 8 of `pair`, but `pair` has 8 bytes")


def test_an_atomic(bench):
    bench.plant("ADD(&count[i % BUG(5, 4)], 1);  // error", "thread 4 writes `count[4]`")


def test_a_fault_in_the_library_is_laid_at_the_call(bench):
    body = """
    simdgroup_float8x8 tile;
    simdgroup_load(tile, x, BUG(16, 8));  // error
    simdgroup_store(tile, y);
    """
    y = bench.plant(body, "out-of-bounds read", threads=32, group_size=32)
    assert y.tolist() == list(range(64))


def test_a_null_pointer(bench):
    body = """
    device const float* bias = i == 5 ? nullptr : x;
    if (BUG(true, bias)) y[i] = *bias;  // error
    """
    bench.plant(body, "thread 5 reads the address 0x0")


def test_a_write_to_read_only_memory(bench):
    body = "((device float*)BUG(x, y))[i] = 1;  // error"
    bench.plant(body, "write to read-only memory: thread 0 writes `x[0]`")


def test_a_pointer_may_leave_its_buffer_and_return(bench):
    assert bench.run("y[i] = (x - 1000)[1000 + i];").tolist() == list(range(64))


def test_a_misaligned_vector_read(bench):
    body = """
    float4 four = *(device const BUG(float4, packed_float4)*)(x + 1);  // error
    y[i] = four.x;
    """
    says = "misaligned access: thread 0 reads 16 bytes at `x[1]`"
    assert bench.plant(body, says, "multiple of 16")[0] == 1


def test_a_misaligned_scalar_write(bench):
    body = "if (i == 0) *(device uint*)((device uchar*)y + BUG(6, 8)) = 1;  // error"
    bench.plant(body, "writes 4 bytes at byte 2 of `y[1]`")


def test_a_misaligned_threadgroup_write(bench):
    body = "if (t < 4) *(threadgroup float2*)(scratch + t * BUG(3, 2)) = 1;  // error"
    bench.plant(body, "thread 1 writes 8 bytes at `scratch[3]`")


def test_a_misaligned_atomic(bench):
    body = "ADD((device atomic_uint*)((device uchar*)count + BUG(2, 4)), 1);  // error"
    bench.plant(body, "misaligned access")


def test_a_value_from_the_host_is_aligned_for_any_type(bench):
    assert bench.run("y[i] = (*(constant float4*)weights * 2).w;")[0] == 8
