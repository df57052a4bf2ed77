"""llama.cpp's matrix products and its quantised formats."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from . import ggml
from .ggml import layout, layouts
from .support import BFLOAT, HALF, assert_close, bf16, f16, f32, i32, i64, tiles, unset, wide

# For each format, the rows that a SIMD-group takes.
ROWS = {
    **dict.fromkeys(["q4_0", "q4_1", "q5_0", "q5_1", "q2_K", "tq2_0", "iq1_s", "iq1_m"], 4),
    **dict.fromkeys(["iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"], 4),
    **dict.fromkeys(["q3_K", "q4_K", "q6_K", "iq4_nl", "iq4_xs", "mxfp4"], 2),
    "q5_K": 1,
}
ONE_BATCH = {"ne12": 1, "ne13": 1, "r2": 1, "r3": 1}


def operands(rng, format, rows, depth, vectors):
    """The weights, the vectors, the output, their fields, and the right result."""
    if dtype := {"f32": f32, "f16": f16, "bf16": bf16}.get(format):
        weights = rng.standard_normal((rows, depth)).astype(dtype)
        values = wide(weights)
    else:
        weights, values = ggml.random_quantized(rng, format, rows, depth)
    x, out = rng.standard_normal((vectors, depth), f32), unset(vectors, rows)
    fields = layouts(weights, x, to=out) | ONE_BATCH
    fields |= {"ne00": depth, "nb00": ggml.block_size(format)[1]}
    return weights, x, out, fields, x @ values.T


@pytest.mark.parametrize("format", ROWS)
def test_quantised_matrix_times_vector(llama, rng, format):
    weights, x, out, fields, expected = operands(rng, format, 19, 1280, 2)
    llama(
        "mul_mv", f"mul_mv_{format}_f32", fields, weights, x, out,
        constants={"nsg": 2, **ONE_BATCH}, shared=4224,
        groups=(tiles(19, 2 * ROWS[format]), 2), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, expected)


@pytest.mark.parametrize("name", ["q8_0_f32", "f16_f32", "bf16_f32_4"])
def test_rows_shared_between_simd_groups(llama, rng, name):
    weights, x, out, fields, expected = operands(rng, name.partition("_f32")[0], 7, 1312, 2)
    llama(
        "mul_mv", f"mul_mv_{name}", fields | {"nr0": 2}, weights, x, out,
        constants={"nsg": 4, **ONE_BATCH}, shared=256, groups=(4, 2), group_size=(32, 4),
    )  # fmt: skip
    assert_close(out, expected)


def test_short_rows(llama, rng):
    weights, x, out, fields, expected = operands(rng, "f16", 45, 13, 3)
    llama(
        "mul_mv", "mul_mv_f16_f32_short", fields, weights, x, out,
        constants={"nsg": 1, **ONE_BATCH}, groups=(2, 3), group_size=32,
    )  # fmt: skip
    assert_close(out, expected)


@pytest.mark.parametrize("format", ["q5_1", "q6_K"])
def test_a_few_vectors_at_once(llama, rng, format):
    weights, x, out, fields, expected = operands(rng, format, 19, 512, 7)
    llama(
        "mul_mv", f"mul_mv_ext_{format}_f32_r1_4", fields, weights, x, out,
        constants={"nsg": 2, "nxpsg": 8, **ONE_BATCH}, groups=(3, 2), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, expected)


@pytest.mark.parametrize("format", ["q4_0", "q5_K", "iq4_nl"])
def test_a_few_vectors_on_matrix_units(llama, rng, format):
    weights, x, out, fields, expected = operands(rng, format, 19, 1024, 5)
    llama(
        "mul_mv_mma", f"mul_mv_mma_{format}_f32_nt1_rt1", fields, weights, x, out, x,
        constants={"nsg": 2, "ne00": 1024, **ONE_BATCH}, shared=512, groups=3, group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, expected, HALF)


@pytest.mark.parametrize("format", ["f16", "bf16", "q4_0", "q4_K", "iq2_xs"])
def test_matrix_times_matrix(llama, rng, format):
    weights, x, out, fields, expected = operands(rng, format, 70, 256, 37)
    llama(
        "mul_mm", f"mul_mm_{format}_f32", fields, weights, x, out,
        constants={"bc_out": True, **ONE_BATCH}, shared=8192, groups=(2, 2), group_size=(32, 4),
    )  # fmt: skip
    assert_close(out, expected, BFLOAT if format == "bf16" else HALF)


def experts(rng, normal, tokens):
    """Each token goes to two of four experts."""
    weights, values = ggml.random_quantized(rng, "q4_0", 4, 24, 128)
    chosen = np.array([rng.permutation(4)[:2] for _ in range(tokens)], i32)
    x, out = normal(tokens, 2, 128), unset(tokens, 2, 24)
    fields = layouts(weights, x, chosen, to=out) | {"ne00": 128, "r2": 1, "r3": 1}
    return weights, x, chosen, out, fields, np.einsum("terk,tek->ter", values[chosen], x)


def test_experts_times_vectors(llama, rng, normal):
    weights, x, chosen, out, fields, expected = experts(rng, normal, 3)
    fields |= {"nei0": 2, "nei1": 3, "nbi1": 8, "nr0": 4}
    llama(
        "mul_mv", "mul_mv_id_q4_0_f32", fields, weights, x, out, chosen,
        constants={"nsg": 2, **ONE_BATCH}, groups=(3, 1, 6), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, expected)


def test_experts_times_matrices(llama, rng, normal):
    weights, x, chosen, out, fields, expected = experts(rng, normal, 40)
    counts, tokens = np.zeros(256, i32), np.zeros(1024, i32)
    llama(
        "mul_mm", "mul_mm_id_map0_ne20_2", fields, chosen, counts, tokens,
        constants={"ne02": 4}, shared=48, groups=1, group_size=4,
    )  # fmt: skip
    llama(
        "mul_mm", "mul_mm_id_q4_0_f32", fields, weights, x, counts, tokens, out,
        shared=8192, groups=7, group_size=128,
    )  # fmt: skip
    assert_close(out, expected, HALF)


@pytest.mark.parametrize("format", ["q2_K", "q3_K", "iq1_m", "iq3_s", "mxfp4"])
def test_get_rows(llama, rng, format):
    data, values = ggml.random_quantized(rng, format, 9, 768)
    rows, out = np.array([8, 0, 3, 3], i32), unset(4, 768)
    fields = layouts(data, rows, to=out) | {"ne00t": 48}
    llama("quantize", f"get_rows_{format}", fields, data, rows, out, groups=8, group_size=32)
    # Some formats apply their scales in half.
    assert_close(out, values[rows], HALF)


@pytest.mark.parametrize("format", ["q4_0", "q5_1", "q8_0"])
def test_quantising_gives_the_same_bytes(llama, normal, format):
    x = normal(5, 256)
    expected = ggml.quantize(x, format)
    out = np.zeros_like(expected)
    fields = layouts(x, to=out) | {"nk0": 8, "ne0": 256, "nb0": ggml.block_size(format)[1]}
    llama("quantize", f"cpy_f32_{format}", fields, x, out, groups=5, group_size=8)
    assert_array_equal(out, expected)


def test_set_rows(llama, normal):
    x, rows, out = normal(3, 50), np.array([4, 0, 2], i64), np.zeros((5, 50), f16)
    fields = layouts(x, rows, to=out) | {"nk0": 50}
    llama(
        "quantize", "set_rows_f32_i64_f16", fields, x, rows, out.view(f32),
        groups=2, group_size=(16, 2),
    )  # fmt: skip
    assert_array_equal(out[rows], x.astype(f16))
    assert not out[[1, 3]].any()


def test_dequantising_a_cache(llama, rng):
    data, values = ggml.random_quantized(rng, "q5_0", 2, 7, 64)
    out = unset(2, 7, 64, dtype=f16)
    fields = layout("", data) | {"ne0": 64, "nb0": 22, "nblocks": 28}
    llama("fa_aux", "flash_attn_ext_kv_q5_0_f16", fields, data, out, groups=1, group_size=32)
    assert_close(out, values, HALF)
