"""Compiling, finding kernels, function constants and reflection."""

import pickle

import numpy as np
import pytest

import anymetal as am

from ..marks import need_language
from .helpers import COMMON, PRELUDE, build, evaluate

SWITCHED = """
constant int STEP [[function_constant(4)]];
constant bool BIASED [[function_constant(7)]];
constant float2 SPAN [[function_constant(9)]];
kernel void advance(device int* x,
                    constant int& bias [[buffer(1), function_constant(BIASED)]],
                    constant int& times [[buffer(2)]]) {
    x[0] += STEP * times;
    if (BIASED) x[0] += bias;
}
kernel void span(device float* out) {
    out[0] = is_function_constant_defined(SPAN) ? SPAN.y - SPAN.x : -1.0f;
}
"""


class TestCompiling:
    @pytest.mark.parametrize(
        ("value", "expected"),
        [("2 + 3", 5), (7, 7), (-2.5, -2.5), (True, 1), (None, 1), (np.float32(0.25), 0.25)],
    )
    def test_defines(self, device, value, expected):
        assert evaluate(device, "VALUE", defines={"VALUE": value}) == expected

    def test_a_define_stays_text(self, device):
        text = '"$(true) `true` -o x; \'"'
        assert evaluate(device, "sizeof(TEXT)", defines={"TEXT": text}) == len(text) - 1

    @pytest.mark.parametrize("form", [lambda folder: [folder], str], ids=["list", "one"])
    def test_include_dirs(self, device, tmp_path, form):
        folder = tmp_path / "-my héaders"
        folder.mkdir()
        (folder / "value.h").write_text("#define VALUE 12\n")
        header = '#include "value.h"\n'
        assert evaluate(device, "VALUE", header, include_dirs=form(folder)) == 12

    @pytest.mark.parametrize(("version", "macro"), [("3.0", 300), ((3, 1), 310), ("2.4", 240)])
    def test_language_version(self, device, version, macro):
        need_language(device, version)
        assert evaluate(device, "__METAL_VERSION__", language_version=version) == macro

    @pytest.mark.not_on("metal")  # An older macOS has an older default.
    def test_the_language_defaults_to_3_2(self, device):
        assert evaluate(device, "__METAL_VERSION__") == 320

    def test_safe_math_keeps_infinity_and_nan(self, device):
        assert evaluate(device, "exp(x)", x=-np.inf, math="safe") == 0
        assert evaluate(device, "isnan(x)", x=np.nan, math="safe") == 1

    @pytest.mark.not_on("metal")  # Apple's gives NaN.
    def test_fast_tanh_of_a_large_number_is_one(self, device):
        assert evaluate(device, "tanh(x)", x=100) == 1

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"math": "quick"}, "quick"),
            ({"math": None}, "None"),
            ({"bounds": "clamp"}, "clamp"),
            ({"language_version": "9.9"}, "9.9"),
            ({"defines": ["A"]}, "defines"),
            ({"defines": {"-o x": 1}}, "-o x"),
            ({"defines": {"A": "1\n#error"}}, "`A`"),
            ({"defines": {"A": [1]}}, "`A`"),
            ({"include_dirs": [1]}, "include_dirs"),
        ],
    )
    def test_a_wrong_option_is_refused(self, device, options, message):
        with pytest.raises(am.ArgumentError, match=message):
            device.compile("", **options)

    def test_an_unknown_option_is_refused(self, device):
        with pytest.raises(TypeError, match="maths"):
            device.compile("", maths="safe")

    @pytest.mark.parametrize("source", [None, b"kernel void f() {}", "\ud800", "a\0b"])
    def test_source_must_be_text(self, device, source):
        with pytest.raises(am.ArgumentError):
            device.compile(source)

    def test_load_finds_includes_beside_the_file(self, device, tmp_path):
        (tmp_path / "value.h").write_bytes("\ufeff#define VALUE 3 // три\r\n".encode())
        path = tmp_path / "my kérnel.metal"
        source = '#include "value.h"\r\nkernel void put(device int* x) { *x = VALUE * K; }\r\n'
        path.write_bytes(("\ufeff" + source).encode())
        x = np.zeros(1, np.int32)
        device.load(path, defines={"K": 5}).put(x, threads=1)
        assert x[0] == 15

    def test_a_missing_file_is_named(self, device, tmp_path):
        with pytest.raises(am.ArgumentError, match="absent.metal"):
            device.load(tmp_path / "absent.metal")

    def test_a_damaged_metallib_is_an_error(self, device, tmp_path):
        (tmp_path / "damaged.metallib").write_bytes(b"MTLB")
        with pytest.raises(am.Error, match="metallib|library"):
            device.load(tmp_path / "damaged.metallib")


class TestCompileErrors:
    LINE = "    x[0] = missing + 1.0;"
    SOURCE = f"kernel void f(device float* x) {{\n{LINE}\n}}\n"

    def test_the_error_shows_the_users_own_line(self, device):
        with pytest.raises(am.CompileError) as error:
            device.compile(self.SOURCE)
        (diagnostic,) = error.value.diagnostics
        assert (diagnostic.line, diagnostic.column, diagnostic.severity) == (2, 12, "error")
        assert "missing" in diagnostic.message
        assert self.LINE in str(error.value)
        assert evaluate(device, "x + 1", x=1) == 2

    def test_an_error_in_an_included_file_names_that_file(self, device, tmp_path):
        (tmp_path / "bad.h").write_text(self.SOURCE)
        (tmp_path / "main.metal").write_text('\n\n\n#include "bad.h"\n')
        with pytest.raises(am.CompileError) as error:
            device.load(tmp_path / "main.metal")
        diagnostic = error.value.diagnostics[0]
        assert diagnostic.file.endswith("bad.h") and diagnostic.line == 2

    def test_a_missing_include_is_named(self, device):
        with pytest.raises(am.CompileError, match="absent.h"):
            device.compile('#include "absent.h"')

    def test_the_error_can_cross_to_another_process(self, device):
        with pytest.raises(am.CompileError) as error:
            device.compile(self.SOURCE)
        copy = pickle.loads(pickle.dumps(error.value))
        assert (str(copy), copy.diagnostics) == (str(error.value), error.value.diagnostics)


class TestFindingKernels:
    def test_three_ways(self, device):
        library = build(device)
        x = np.ones(1, np.float32)
        for kernel in (library.scale, library["scale"], library.kernel("scale")):
            kernel(x, 2, threads=1)
            assert (kernel.name, kernel.device) == ("scale", device)
        assert x[0] == 8

    def test_its_only_other_attributes(self, device):
        library = build(device)
        assert (library.device, library.source) == (device, PRELUDE + COMMON)
        assert set(dir(library)) == {*library.names, "kernel", "names", "device", "source"}
        assert list(library) == library.names
        assert "scale" in library and "other" not in library

    def test_a_kernel_may_be_called_like_an_attribute(self, device):
        library = build(device, "kernel void names() {} kernel void compile() {}")
        assert library["names"].name == "names" and library.compile.name == "compile"
        assert sorted(library.names) == ["compile", "names"]

    def test_an_unknown_name_suggests_near_ones(self, device):
        library = build(device)
        with pytest.raises(am.ArgumentError, match="^the library has no kernel `scal`.*`scale`"):
            library.scal(threads=1)
        with pytest.raises(KeyError, match="`scale`"):
            library["Scale"]
        assert not hasattr(library, "scal")


class TestFunctionConstants:
    def test_reflection_comes_before_values(self, device):
        kernel = build(device, SWITCHED).advance
        step, biased = kernel.constants
        assert step == am.Constant("STEP", 4, "int", required=True)
        assert (biased.name, biased.index, biased.type) == ("BIASED", 7, "bool")
        assert [parameter.name for parameter in kernel.parameters] == ["x", "bias", "times"]

    def test_by_name_or_index_and_switching_a_parameter_off(self, device):
        library = build(device, SWITCHED)
        x = np.zeros(1, np.int32)
        library.kernel("advance", {"STEP": 10, 7: True})(x, 1, 2, threads=1)
        library.kernel("advance", constants={4: np.int8(100), "BIASED": False})(x, 3, threads=1)
        assert x[0] == 321

    @pytest.mark.parametrize(("constants", "expected"), [(None, -1), ({"SPAN": (1, 3.5)}, 2.5)])
    def test_an_optional_vector(self, device, constants, expected):
        out = np.zeros(1, np.float32)
        build(device, SWITCHED).kernel("span", constants)(out, threads=1)
        assert out[0] == expected

    @pytest.mark.parametrize(
        ("constants", "message"),
        [
            ({"BIASED": False}, "STEP"),
            ({"STEPS": 1}, "STEPS.*STEP"),
            ({5: 1}, "5"),
            ({-1: 1}, "-1"),
            ({"STEP": 1.5}, "STEP"),
            ({"STEP": "1"}, "STEP"),
            ({"STEP": 1, 4: 2}, "twice"),
            ([1], "dict"),
        ],
    )
    def test_wrong_constants_are_refused(self, device, constants, message):
        with pytest.raises(am.ArgumentError, match=message):
            build(device, SWITCHED).kernel("advance", constants).prepare()


class TestReflection:
    SOURCE = """
    struct Base { uint id; };
    struct Body : Base { half2 spin; float3 position; float3x3 frame; short cells[2][3]; };
    kernel void mixed(device Body* bodies [[buffer(2)]],
                      threadgroup float* scratch [[threadgroup(1)]],
                      uint i [[thread_position_in_grid]],
                      device const float3* points [[buffer(0)]],
                      constant ushort& count [[buffer(5)]],
                      device atomic_int* total [[buffer(3)]]) {
        scratch[i] = points[count].x;
        bodies[i].position = scratch[i];
        atomic_fetch_add_explicit(total, 1, memory_order_relaxed);
    }"""

    def test_parameters(self, device):
        parameters = build(device, self.SOURCE).mixed.parameters
        assert [(each.name, each.kind, each.index, each.writable) for each in parameters] == [
            ("points", "buffer", 0, False),
            ("bodies", "buffer", 2, True),
            ("total", "buffer", 3, True),
            ("count", "buffer", 5, False),
            ("scratch", "threadgroup", 1, True),
        ]
        points, _, total, count, _ = (each.dtype for each in parameters)
        assert (points, total, count) == (np.dtype(("f4", 4)), np.int32, np.uint16)

    @pytest.mark.not_on("metal")  # Apple's reflection has no struct names and no `&`.
    def test_types_are_spelled_as_in_metal(self, device):
        assert [each.type for each in build(device, self.SOURCE).mixed.parameters] == [
            "const device float3*",
            "device Body*",
            "device atomic_int*",
            "constant ushort&",
            "threadgroup float*",
        ]

    @pytest.mark.not_on("metal")  # Inheritance is not officially part of the language.
    def test_a_structs_dtype(self, device):
        assert build(device, self.SOURCE).mixed.parameters[1].dtype == np.dtype(
            {
                "names": ["id", "spin", "position", "frame", "cells"],
                "formats": ["u4", ("f2", 2), ("f4", 3), ("f4", (3, 4)), ("i2", (2, 3))],
                "offsets": [0, 4, 16, 32, 80],
                "itemsize": 96,
            }
        )

    def test_a_pipelines_facts(self, device):
        kernel = build(device).scale
        assert kernel.execution_width == device.limits.execution_width
        assert 0 < kernel.max_threads_per_group <= device.limits.max_threads_per_group
        assert kernel.static_threadgroup_memory == 0

    def test_prepare_runs_nothing(self, device):
        x = np.ones(3, np.float32)
        build(device).scale.prepare()
        build(device).scale.prepare(x, 2, threads=3)
        assert x.tolist() == [1, 1, 1]
