"""MLX's quantised products, in its affine formats and its small floating-point ones."""

import ml_dtypes
import numpy as np
import pytest

from .support import FLOAT, HALF, assert_close, f16, f32, u32, unset, unused, wide

# The shapes and strides of batches, which unbatched instances ignore.
NO_BATCHES = (0, [0], [0], 0, [0], [0], [0])


def pack(codes, bits):
    """Rows of numbers as a stream of bits, least significant first."""
    stream = (codes[..., None] >> np.arange(bits) & 1).reshape(len(codes), -1)
    return np.packbits(stream, -1, bitorder="little").view(u32)


def affine(rng, rows, columns, bits, dtype=f32):
    """The codes, scales and biases of groups of 64, and the values that they stand for."""
    codes = rng.integers(0, 1 << bits, (rows, columns))
    scales, biases = rng.standard_normal((2, rows, columns // 64)).astype(dtype)
    scales /= 1 << bits
    values = codes * wide(scales).repeat(64, 1) + biases.repeat(64, 1)
    return (pack(codes, bits), scales, biases), values


@pytest.mark.parametrize(
    ("instance", "bits", "depth", "groups", "group_size"),
    [
        ("affine_qmv_fast<float, 64, 4, false, false>", 4, 1024, (3, 3), (32, 2)),
        ("affine_qmv<float, 64, 3, false, false>", 3, 320, (3, 3), (32, 2)),
        ("affine_qmv_quad<float, 64, 8, 128, false>", 8, 128, 3, 32),
    ],
    ids=["fast", "general", "quad"],
)
def test_matrix_times_vector(mlx, rng, normal, instance, bits, depth, groups, group_size):
    weights, values = affine(rng, 24, depth, bits)
    x, out = normal(3, depth), unset(3, 24)
    mlx(
        "quantized", instance, *weights, x, out, depth, 24, *NO_BATCHES, [0],
        groups=groups, group_size=group_size,
    )  # fmt: skip
    assert_close(out, x @ values.T)


def test_matrix_times_a_few_vectors(mlx, rng, normal):
    weights, values = affine(rng, 21, 640, 6)
    x, out = normal(3, 640), unset(3, 21)
    mlx(
        "quantized", "affine_qmv_wide<float, 64, 6, 2, 8, false>", *weights, x, out,
        640, 21, 3, *NO_BATCHES, [0], groups=(2, 3), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, x @ values.T)


def test_a_few_vectors_on_matrix_units(mlx, rng, normal):
    weights, values = affine(rng, 32, 640, 4)
    x, out = normal(5, 640), unset(5, 32)
    mlx(
        "quantized", "affine_qmv_mma<float, 64, 4, 4, 16, 1>", *weights, x, out, 640, 32, 5,
        groups=2, group_size=(32, 4),
    )  # fmt: skip
    assert_close(out, x @ values.T)


def test_vector_times_matrix(mlx, rng, normal):
    weights, values = affine(rng, 70, 128, 5)
    x, out = normal(2, 70), unset(2, 128)
    mlx(
        "quantized", "affine_qvm<float, 64, 5, false, false>", *weights, x, out,
        70, 128, *NO_BATCHES, [0], groups=(2, 2), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, x @ values)


@pytest.mark.parametrize(
    ("instance", "bits", "dtype", "tolerance"),
    [
        ("affine_qmm_t<half, 64, 4, false, true, false>", 4, f16, HALF),
        ("affine_qmm_n<float, 64, 2, false, true, false>", 2, f32, FLOAT),
    ],
    ids=["transposed", "plain"],
)
def test_matrix_times_matrix(mlx, rng, normal, instance, bits, dtype, tolerance):
    weights, values = affine(rng, 128, 128, bits, dtype)
    x, out = normal(37, 128, dtype=dtype), unset(37, 128, dtype=dtype)
    mlx(
        "quantized", instance, *weights, x, out, 128, 128, 37, *NO_BATCHES, [0],
        groups=(4, 2), group_size=(32, 2, 2),
    )  # fmt: skip
    assert_close(out, x @ (values.T if "qmm_t" in instance else values), tolerance)


def test_dequantising(mlx, rng):
    (codes, scales, biases), values = affine(rng, 5, 128, 3)
    out = unset(5, 128)
    mlx("quantized", "affine_dequantize<float, 64, 3>", codes, scales, biases, out, threads=80)
    assert_close(out, values)


def test_quantising_picks_the_nearest_code(mlx, normal):
    x, codes, scales, biases = normal(10, 64), unset(10, 64, dtype="B"), unset(10, 1), unset(10, 1)
    mlx(
        "quantized", "affine_quantize<float, 64, 8>", x, codes, scales, biases,
        threads=320, group_size=64,
    )  # fmt: skip
    assert_close(np.abs(scales), np.ptp(x, axis=1, keepdims=True) / 255, 0.01)
    assert np.abs(codes - np.clip((wide(x) - biases) / scales, 0, 255)).max() < 0.501


@pytest.mark.parametrize(
    ("group", "element", "scale"),
    [
        (32, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu),
        (16, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn),
        (32, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu),
    ],
    ids=["mxfp4", "nvfp4", "mxfp8"],
)
def test_small_floats_times_vector(mlx, rng, normal, group, element, scale):
    bits = ml_dtypes.finfo(element).bits
    elements = (3 * normal(16, 1024)).astype(element)
    scales = rng.uniform(0.2, 4, (16, 1024 // group)).astype(scale)
    x, out = normal(2, 1024), unset(2, 16)
    mlx(
        "fp_quantized", f"fp_qmv_fast<float, {group}, {bits}, false, false>",
        pack(elements.view("B"), bits), scales.view("B"), unused(), x, out, 1024, 16, *NO_BATCHES,
        groups=(2, 2), group_size=(32, 2),
    )  # fmt: skip
    assert_close(out, x @ (wide(elements) * wide(scales).repeat(group, 1)).T)
