"""`metal_kernel` on NumPy's arrays. conformance/originals runs it on MLX's."""

import json
import linecache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import anymetal as am
from anymetal.compat._mlx_source import OWN_HELPERS
from anymetal.compat.mlx import metal_kernel

from ..marks import need_language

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


def test_a_header_that_is_edited_is_compiled_again(tmp_path):
    definition = {"header": f'#include "{tmp_path / "v.h"}"'}
    for number in 1, 2:
        (tmp_path / "v.h").write_text(f"#define V {number}\n")
        assert_array_equal(launch("out[i] = V;", 0, definition=definition), [number])


def test_warnings_reach_the_caller():
    with pytest.warns(am.CompileWarning, match="unused") as caught:
        launch("out[i] == x;", 0)
    assert caught[0].filename == __file__


@pytest.mark.not_on("metal")
def test_an_error_is_on_the_authors_line():
    header = """
        float halve(float value) { return value / absent_divisor; }
    """
    body = f"""
        uint position = thread_position_in_grid.x;
        float scaled = x[position] * {1 + 2}; {{
            out[position] = scaled + absent_term;
        }}
    """
    with pytest.raises(am.CompileError) as caught:
        launch(body, np.float32([1]), definition={"header": header})
    places = [linecache.getline(d.file, d.line)[d.column - 1 :] for d in caught.value.diagnostics]
    assert [place.split(";")[0] for place in places] == ["absent_divisor", "absent_term"]


@pytest.mark.not_on("metal")
def test_a_source_that_is_in_no_file_has_its_own_line_numbers():
    with pytest.raises(am.CompileError, match="<source of test>:3:1: error"):
        launch("\n\n" + "tnesba"[::-1] + "();", 0)


@pytest.mark.only_on("cpu")
@pytest.mark.parametrize("template", [None, [("N", 1)]])
def test_a_fault_names_the_authors_kernel(template):
    with pytest.raises(am.KernelError, match="kernel `test`"):
        launch("out[i + 100] = x;", 0, template=template)


@pytest.mark.only_on("cpu")
@pytest.mark.parametrize("cuts_its_group", [False, True])
def test_a_new_length_generates_no_code(tmp_path, cuts_its_group):
    source = "uint i = thread_position_in_grid.x; y[i] = x_shape[0] + threads_per_threadgroup.x;"
    kernel = metal_kernel("lengths", ["x"], ["y"], source)

    def run(length):
        [y] = kernel(
            inputs=[np.ones(length, np.float32)],
            output_shapes=[(length,)],
            output_dtypes=[np.int32],
            grid=(length, 1, 1),
            threadgroup=(min(length, 256) if cuts_its_group else 256, 1, 1),
        )
        assert y[0] == length + min(length, 256)

    run(9)
    with am.profile(tmp_path / "trace.json"):
        for length in 8, 10, 64, 100, 255, 257, 1000:
            run(length)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["cat"] for event in events} == {"launch"}


@pytest.mark.parametrize("group", [(64, 8, 2), (5, 3, 7), (1024, 1024, 1)])
def test_a_threadgroup_is_cut_to_the_grid(group):
    source = """uint3 at = thread_position_in_grid;
        device uint* row = y + 3 * (at.x + 5 * (at.y + 3 * at.z));
        row[0] = thread_index_in_threadgroup, row[1] = simd_sum(1u), row[2] = BUILT_IN.x;"""
    threads = 15 * min(group[2], 2)
    for built_in in "threads_per_threadgroup", "dispatch_threads_per_threadgroup":
        kernel = metal_kernel("cut", [], ["y"], source.replace("BUILT_IN", built_in))
        [y] = kernel(
            inputs=[],
            output_shapes=[(30, 3)],
            output_dtypes=["u4"],
            grid=(5, 3, 2),
            threadgroup=group,
        )
        assert y.tolist() == [[i % threads, threads, 5] for i in range(30)]


def columns(expressions, values, dtype=np.float32, before=""):
    """The value of each expression for each of `values`, which it knows as `v`."""
    count = len(values)
    stores = "".join(f"out[{n * count} + i] = {each};" for n, each in enumerate(expressions))
    out = launch(
        f"auto v = x[i]; {before} {stores}", values, size=count * len(expressions), dtype=dtype
    )
    return dict(zip(expressions, out.reshape(-1, count), strict=True))


BFLOAT_CALLS = {
    "v": """abs acos asin asinh atan atanh ceil cos cosh cospi exp exp10 exp2 fabs floor fract log
        log10 log2 rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi trunc""",
    "v, w": "atan2 divide fdim fmax fmin fmod max min pow powr",
    "v, w, v": "fma fmax3 fmedian3 fmin3 max3 median3 min3",
    "w": "acosh",
    "v, 3": "ldexp pow",
}


@pytest.mark.long
@pytest.mark.parametrize("space", ["", "metal::fast::", "precise::"])
def test_bfloat_math_rounds_the_result_of_float_math(device, space):
    need_language(device, "3.1")
    calls = [(space + name, each) for each, names in BFLOAT_CALLS.items() for name in names.split()]
    narrow = [f"{name}({arguments})" for name, arguments in calls]
    wide = [
        f"{name}({arguments.replace('v', 'float(v)').replace('w', 'float(w)')})"
        for name, arguments in calls
    ]
    before = "bfloat16_t w = bfloat16_t(v + 1.25f); int e;"
    before += "".join(f"static_assert(is_same_v<decltype({each}), bfloat>);" for each in narrow)
    before += f"static_assert(is_same_v<decltype({space}frexp(v, e)), bfloat>);"
    before += f"static_assert(is_same_v<decltype({space}pow(v, 2.0f)), float>);"
    before += f"static_assert(is_same_v<decltype({space}max(v, 0)), bfloat>);"
    results = columns(narrow + wide, np.linspace(0.1, 0.9, 8).astype(am.bfloat16), before=before)
    for rounded, exact in zip(narrow, wide, strict=True):
        expected = results[exact].astype(am.bfloat16).astype(np.float32)
        assert_array_equal(results[rounded], expected, rounded)


def test_bfloat_crosses_lanes(device):
    need_language(device, "3.1")
    lanes = np.arange(32)
    values = (lanes + 0.25).astype(np.float32)
    expected = {
        "simd_sum(v)": values.sum(),
        "simd_max(v)": values.max(),
        "simd_min(v)": values.min(),
        "simd_prefix_inclusive_sum(v)": values.cumsum(),
        "simd_prefix_exclusive_sum(v)": values.cumsum() - values,
        "simd_broadcast(v, 3)": values[3],
        "simd_shuffle(v, 31 - i)": values[::-1],
        "simd_shuffle_xor(v, 5)": values[lanes ^ 5],
        "simd_shuffle_rotate_up(v, 2)": np.roll(values, 2),
        "simd_shuffle_and_fill_down(v, -v, 1)": [*values[1:], -values[0]],
        "log1p(v)": np.log1p(values),
    }
    for call, result in columns(expected, values.astype(am.bfloat16)).items():
        assert_array_equal(result, np.float32(expected[call]).astype(am.bfloat16).astype("f"), call)


def test_long_integers_are_shuffled_whole_or_refused():
    values = np.arange(32, dtype=np.int64) * (2**40 + 1)
    [result] = columns(["simd_shuffle(v, 31 - i)"], values, np.int64).values()
    assert_array_equal(result, values[::-1])
    for call in "simd_sum(v)", "simd_shuffle_xor(v, 1)":
        with pytest.raises(am.CompileError, match="simd_"):
            columns([call], values, np.int64)


def test_complex_arithmetic():
    v, w = np.array([1 + 2j, -3 + 0.5j, 1e-9 + 1e-9j], np.complex64), 2 - 1j
    expected = {
        "v * w + v / w - (-v)": v * w + v / w + v,
        "2 * v + 1.5f": 2 * v + 1.5,
        "1 / v - 1": 1 / v - 1,
        "log1p(v)": [*np.log1p(v[:2]), v[2]],
        "complex64_t(v < w)": [1, 1, 1],
        "complex64_t(float(v))": v.real,
        "simd_shuffle(v, 2 - i)": v[::-1],
        "sum": v + w,
    }
    before = "complex64_t w(2, -1), sum; sum += v; sum += w;"
    for call, result in columns(expected, v, np.complex64, before).items():
        np.testing.assert_allclose(result, expected[call], rtol=1e-6, err_msg=call)


def test_positions_locate_elements():
    values = np.arange(60, dtype=np.float32).reshape(3, 4, 5).T
    source = """uint3 at(i % 3, i / 3 % 4, i / 12);
        auto both = elem_to_loc_2_nd<int>(at, x_shape, x_strides, x_strides, x_ndim);
        out[i] = x[elem_to_loc_3(at, x_strides)] + x[both.x] + x[both.y];"""
    out = launch(source, values, definition={"ensure_row_contiguous": False})
    assert_array_equal(out, 3 * values.ravel())


def test_the_helpers_need_no_bfloat(served):
    source = '#define bfloat absent\n#include "mlx_helpers.h"\nkernel void k() {}'
    library = served.compile(
        "#include <metal_stdlib>\n" + source, include_dirs=OWN_HELPERS, language_version="3.0"
    )
    assert library.names == ["k"]
