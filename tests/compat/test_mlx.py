"""`metal_kernel` on NumPy's arrays. conformance/originals runs it on MLX's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from anymetal.compat.mlx import metal_kernel

pytestmark = pytest.mark.usefixtures("served")


def launch(source, values, *, size=None, dtype=np.float32, definition=None, **options):
    """Runs a thread for each element of `values`, which the source knows as `x`."""
    kernel = metal_kernel(
        "test", ["x"], ["out"], f"uint i = thread_position_in_grid.x; {source}", **definition or {}
    )
    [out] = kernel(
        inputs=[values],
        output_shapes=[(size or np.size(values),)],
        output_dtypes=[dtype],
        grid=(np.size(values), 1, 1),
        threadgroup=(256, 1, 1),
        **options,
    )
    return out


@pytest.mark.parametrize(("negate", "factor"), [(False, 3), (True, -3)])
def test_template_arguments_are_types_numbers_and_booleans(negate, factor):
    values = np.arange(10, dtype=np.float32) + 0.5
    template = [("T", np.int32), ("N", 3), ("NEGATE", negate)]
    out = launch("out[i] = T(x[i]) * (NEGATE ? -N : N);", values, template=template)
    assert_array_equal(out, np.arange(10) * factor)


@pytest.mark.parametrize("contiguous", [False, True])
@pytest.mark.parametrize("step", [2, -1])
def test_shape_strides_and_ndim_locate_each_element(contiguous, step):
    values = np.arange(60, dtype=np.float32).reshape(3, 4, 5).T[1:, ::step]
    source = "out[i] = x[elem_to_loc(i, x_shape, x_strides, x_ndim)];"
    out = launch(source, values, definition={"ensure_row_contiguous": contiguous})
    assert_array_equal(out, values.ravel())


def test_atomic_outputs_start_from_init_value():
    out = launch(
        "atomic_fetch_add_explicit(&out[i % 2], x[i], memory_order_relaxed);",
        np.arange(10, dtype=np.float32),
        size=3,
        init_value=100,
        definition={"atomic_outputs": True},
    )
    assert_array_equal(out, [120, 125, 100])


@pytest.mark.parametrize("value", [7, 2.5, True, np.float16(1.5)])
def test_a_scalar_is_passed_by_value(value):
    assert_array_equal(launch("out[i] = x;", value), [value])


def test_complex_numbers_have_two_parts():
    values = np.array([1 + 2j, 3 + 4j], np.complex64)
    out = launch("out[i] = {x[i].imag, x[i].real};", values, dtype=np.complex64)
    assert_array_equal(out, [2 + 1j, 4 + 3j])


def test_the_header_sees_the_helpers():
    header = "float clip(float x) { return max(log1p(x), Limits<float>::finite_min); }"
    out = launch("out[i] = clip(x[i]);", np.float32([1e-10, 1, -1]), definition={"header": header})
    np.testing.assert_allclose(out, [1e-10, np.log(2), np.finfo(np.float32).min], rtol=1e-6)


@pytest.mark.parametrize("short", ["inputs", "output_shapes", "output_dtypes"])
def test_a_wrong_count_is_refused(short):
    lists = {"inputs": [1], "output_shapes": [(1,)], "output_dtypes": [np.int32], short: []}
    kernel = metal_kernel("copy", ["x"], ["out"], "out[0] = x;")
    with pytest.raises(ValueError, match=f"copy takes 1 {short}, but got 0"):
        kernel(**lists, grid=(1, 1, 1), threadgroup=(1, 1, 1))


def test_double_precision_is_refused():
    with pytest.raises(ValueError, match="no type for float64"):
        launch("out[i] = x[i];", np.zeros(8))
