"""Source that Apple's compiler refuses is a warning, or an error with `strict=True`.

Each case cites a section of the Metal Shading Language Specification 4.1, or a report on GitHub.
"""

# The table has one case on each line.
# ruff: noqa: E501

import warnings
from typing import NamedTuple

import numpy as np
import pytest

import anymetal as am

from ..api.helpers import PRELUDE

RECORDED = "kagurasumusun/llvm-project, docs-metal/data/measured_diagnostics_all.txt"
"""A list of the errors that Apple's compiler gave for small probes."""

PARAMETERS = (
    "device float* f, device half* h, device int* n, constant float* c, device float4* v, "
    "device atomic_int* counter"
)


class Case(NamedTuple):
    evidence: str
    says: str
    refused: tuple[str, str]
    cured: tuple[str, str]
    """Each of the two is a source and its language version."""


def program(text):
    """What follows `@` is a kernel's body. Both parts are on line 3."""
    before, _, body = text.rpartition("@")
    more = ", device bfloat* b" if "b[" in body else ""
    return f"{PRELUDE}{before} kernel void k({PARAMETERS}{more}) {{ {body} }}"


def edit(evidence, says, text, wrong, right, version="3.2"):
    """A refusal that is cured by another text in place of `$`."""
    refused, cured = ((program(text.replace("$", it)), version) for it in (wrong, right))
    return Case(evidence, says, refused, cured)


def since(evidence, text, older, version):
    """A refusal that is cured by a later version of the language."""
    source = program(text)
    return Case(evidence, f"before Metal {version}", (source, older), (source, version))


def unspaced(evidence, text, space="thread"):
    return edit(evidence, "with no address space", text, "", space)


def to_bfloat(evidence, text, value):
    return edit(evidence, "from float to bfloat", text, value, f"bfloat({value})")


def unincluded(name, text):
    source = f"\n\n{text}"
    cured = "#include <metal_stdlib>" + source
    return Case("6.1", f"'{name}' without its header", (source, "3.2"), (cured, "3.2"))


GETTER = "struct S { float x; float get() const $ { return x; } }; @"
TENSOR = "#include <metal_tensor>\nusing namespace metal;\nkernel void k(tensor<device float, dextents<int, 1>> t) {}"
HALIDE = "halide/Halide#8245"
# fmt: off
CASES = {
    "pointer parameter": unspaced("4", "void g($ float* p) {} @"),
    "reference parameter": unspaced("4", "void g($ float& x) {} @"),
    "const reference to a struct": unspaced("4", "struct S {}; void g($ const S& s) {} @"),
    "rvalue reference": unspaced("4", "void g($ int&& x) {} @"),
    "local pointer": unspaced("shader-slang/slang#4129", "$ float* p = f;", "device"),
    "local reference": unspaced("4", "int x = 0; $ int& r = x;"),
    "reference to auto": unspaced("4", "int x = 0; $ const auto& r = x;"),
    "pointer member": unspaced("4", "struct S { $ uint* p; }; @", "device"),
    "returned reference": unspaced("4", "$ int& same(thread int& x) { return x; } @"),
    "pointer in a cast": unspaced("4", "float x = 1; n[0] = *($ int*)&x;"),
    "pointer in an alias": unspaced("4", "using Row = $ half4*; @", "device"),
    "reference to an array": unspaced("4", "void g($ float (&a)[4]) {} @"),
    "reference in a template": unspaced("4", "template <class T> void g($ T& x) {} @"),
    "reference to a texture": unspaced("4", "void g($ texture2d<float>& t) {} @"),
    "void pointer": unspaced("4", "void g($ void* p) {} @", "device"),
    "device argument": edit("4", "device memory as argument 1 of 'g'", "void g($ float* p) {} @ g(f);", "thread", "device"),
    "constant argument": edit("4", "constant memory as argument 2", "void g(int, $ const float& x) {} @ g(1, c[0]);", "thread", "constant"),
    "threadgroup argument": edit("4", "threadgroup memory as argument", "void g($ int* p) {} @ threadgroup int t[2]; g(t);", "thread", "threadgroup"),
    "table as an argument": edit("4", "constant memory as argument", "constant int t[2] = {}; void g($ const int* p) {} @ g(t);", "thread", "constant"),
    "argument of a template": edit("4", "device memory as argument", "template <class T> T g($ const T& x) { return x; } @ f[0] = g(f[1]);", "thread", "device"),
    "argument of a constructor": edit("4", "argument 1 of 'S'", "struct S { S($ float* p) {} }; @ S s(f);", "thread", "device"),
    "thread pointer to device memory": edit("4", "reference to device memory", "$ float* p = f;", "thread", "device"),
    "returned pointer's space": edit("4", "reference to device memory", "$ float* g(device float* p) { return p; } @", "thread", "device"),
    "method of a device object": edit("1.5.1", "'get' on an object in device", GETTER + "f[0] = ((device S*)f)->get();", "", "device"),
    "method of a constant object": edit("1.5.1", "'get' on an object in constant", GETTER + "f[0] = ((constant S*)c)->get();", "thread", "constant"),
    "method of a threadgroup object": edit("1.5.1", "an object in threadgroup", GETTER + "threadgroup S s; f[0] = s.get();", "", "threadgroup"),
    "conversion of a device object": edit("1.5.1", "an object in device", "struct S { operator int() const $ { return 1; } }; @ n[0] = *(device S*)f;", "", "device"),
    "cast from constant": edit(RECORDED, "from constant memory to device", "n[0] = *($ int*)c;", "device", "constant"),
    "cast to thread": edit(RECORDED, "from device memory to thread", "n[0] = *($ int*)f;", "thread", "device"),
    "cast from thread": edit(RECORDED, "from thread memory to device", "float x = 1; n[0] = *($ int*)&x;", "device", "thread"),
    "cast of a threadgroup array": edit(RECORDED, "from threadgroup memory to device", "threadgroup float t[2]; n[0] = *($ int*)t;", "device", "threadgroup"),
    "reference to a component": edit("2.2.1", "vector's component", "float4 x = 0; thread $ float& r = x.y;", "", "const"),
    "component as an argument": edit("2.2.1", "vector's component", "void g(thread float& x) {} @ float4 x = 0; float y; g($);", "x.y", "y"),
    "address of a component": edit("gpuweb/WSL#231", "vector's component", "n[0] = *(device int*)&v[0]$;", ".x", ""),
    "address of an element": edit("gpuweb/WSL#231", "vector's component", "float4 x = 0; n[0] = *(thread int*)&x$;", "[1]", ""),
    "const at program scope": edit("4.2", "at program scope", "$ float gain = 2; @", "const", "constant"),
    "constexpr at program scope": edit("4.2", "at program scope", "$ constexpr uint mask = 7; @", "", "constant"),
    "threadgroup at program scope": edit("4.2", "in the kernel", "$", "threadgroup int t[4]; @", "threadgroup int t[4];"),
    "pointer at program scope": edit("4.2", "'* constant p'", "constant int x = 1; constant int* $ p = &x; @", "const", "constant"),
    "static member": edit("4.2", "a static member", "struct S { static $ constexpr int size = 4; }; @", "", "constant"),
    "static local": edit(RECORDED, "static variable in a function", "$ constexpr int size = 4;", "static", ""),
    "constant local": edit(RECORDED, "local variable in constant", "$ float gain = 2;", "constant", "const"),
    "threadgroup in a function": edit("4.4", "not a kernel", "$ void g() { threadgroup int t[4]; } @", "", "kernel"),
    "call of a kernel": edit("5.1", "call of the kernel 'g'", "$ void g(device float* p) {} @ g(f);", "kernel", ""),
    "float assigned to bfloat": to_bfloat("pytorch/executorch#16984", "b[0] = $;", "f[0] * 2"),
    "float initialises bfloat": to_bfloat("2.24", "bfloat x = $;", "f[0]"),
    "literal to bfloat": to_bfloat("2.24", "bfloat x = $;", "0.5f"),
    "constant to bfloat": to_bfloat("2.24", "constant float gain = 2; @ b[0] = $;", "gain"),
    "infinity beside bfloat": to_bfloat("2.24", "b[0] = n[0] ? b[1] : $;", "-INFINITY"),
    "float returned as bfloat": to_bfloat("2.24", "bfloat g(float x) { return $; } @", "x"),
    "float passed as bfloat": to_bfloat("2.24", "void g(int, bfloat x) {} @ g(1, $);", "f[0]"),
    "math function of bfloat": to_bfloat("2.24, 6.6", "b[0] = $;", "exp(b[1])"),
    "bfloat with half": edit("3.1", "a bfloat and a half", "f[0] = b[0] + $;", "h[0]", "float(h[0])"),
    "max of half and float": edit(HALIDE, "'max' of a half and a float", "f[0] = max(h[0], $);", "0.0f", "0.0h"),
    "select of half and float": edit(HALIDE, "'select' of a half", "f[0] = select($, f[1], n[0] > 0);", "h[0]", "float(h[0])"),
    "square root of an integer": edit("6.6", "'sqrt' of integers", "f[0] = sqrt($);", "n[0]", "float(n[0])"),
    "power of integer literals": edit("6.6", "'pow' of integers", "f[0] = metal::pow($, 8);", "2", "2.0f"),
    "isnan of an integer": edit("EricLBuehler/mistral.rs#1696", "'isnan' of integers", "n[0] = isnan($[1]);", "n", "f"),
    "atomic in thread memory": edit("6.16.4.1", "on thread memory", "$ atomic_int x; atomic_store_explicit(&x, 1, memory_order_relaxed);", "", "threadgroup"),
    "matrix from constant memory": edit("6.8.1", "on constant memory", "simdgroup_float8x8 m; simdgroup_load(m, $);", "c", "f"),
    "matrix to thread memory": edit("6.8.1", "on thread memory", "simdgroup_float8x8 m(1); $ float t[64]; simdgroup_store(m, t);", "", "threadgroup"),
    "as_type of a pointer": edit("2.23", "'as_type' of a pointer", "n[0] = $<ulong>(f);", "as_type", "reinterpret_cast"),
    "qualified name without a header": unincluded("sqrt", "kernel void k(device float* f) { f[0] = metal::sqrt(f[1]); }"),
    "barrier without a header": unincluded("threadgroup_barrier", "using namespace metal; kernel void k() { threadgroup_barrier(mem_flags::mem_none); }"),
    "long long": edit("2.1", "'long long'", "$ x = n[0];", "unsigned long long", "ulong"),
    "double": edit("2.1", "'double'", "constexpr $ x = 1; f[0] = x;", "double", "float"),
    "128 bits": edit(RECORDED, "128 bits", "n[0] = sizeof($);", "__int128", "long"),
    "matrix of integers": edit("2.3", "'matrix' of integers", "matrix<$, 2, 2> m;", "int", "half"),
    "SIMD-group matrix of integers": edit("2.4", "of integers", "simdgroup_matrix<$, 8, 8> m;", "int", "half"),
    "depth texture of half": edit("2.9", "'depth2d' of 'half'", "void g(depth2d<$> t) {} @", "half", "float"),
    "half as a name": edit("gfx-rs/wgpu#5072", "keyword 'half'", "int $ = n[0] / 2;", "half", "middle"),
    "fragment as a name": edit("CrossGL/crosstl#1159", "keyword 'fragment'", "float4 $;", "fragment", "part"),
    "kernel as a name": edit("KhronosGroup/SPIRV-Cross#517", "keyword 'kernel'", "void g(constant float* $) {} @", "kernel", "weights"),
    "goto": edit("1.5.4", "'goto'", "$", "goto end; end:;", "return;"),
    "register": edit("1.5.4", "'register'", "$ int i = 0;", "register", ""),
    "virtual": edit("1.5.4", "'virtual'", "struct S { $ int g(); }; @", "virtual", ""),
    "dynamic_cast": edit("1.5.4", "'dynamic_cast'", "struct S {}; @ S s; auto p = $<thread S*>(&s);", "dynamic_cast", "static_cast"),
    "new": edit("1.5.4", "'new'", "inline void g() { auto x = $ int(1); } @", "new", ""),
    "delete": edit("1.5.4", "'delete'", "inline void g(thread int* p) { $ p; } @", "delete", "(void)"),
    "noexcept operator": edit("1.5.4", "'noexcept' operator", "void g() noexcept(true) {} @ n[0] = $;", "noexcept(g())", "true"),
    "main": edit("1.5.4", "named 'main'", "int $() { return 0; } @", "main", "start"),
    "asm statement": edit(RECORDED, "'asm' statement", "inline void g() { $ } @", 'asm("");', ""),
    "auto parameter": edit("1.5", "'auto' as the type of a function's", "void g($ x) {} @", "auto", "int"),
    "empty array": edit(RECORDED, "length zero", "struct S { int x; float rest[$]; }; @", "0", "1"),
    "narrowing in braces": edit("tracel-ai/cubecl#1163", "narrowing", "int x[] = {$};", "f[0]", "int(f[0])"),
    "64 bits in 2.1": since("2.1", "long x = n[0];", "2.1", "2.2"),
    "texture buffer in 2.0": since("2.9.1", "void g(texture_buffer<float> t) {} @", "2.0", "2.1"),
    "packed_long in 2.2": since("2.2.3", "packed_long2 x;", "2.2", "2.3"),
    "SIMD-group matrix in 2.2": since("2.4", "simdgroup_half8x8 m;", "2.2", "2.3"),
    "kernel attribute in 2.2": since("5.1.3", "[[kernel]] void g() {} @", "2.2", "2.3"),
    "visible in 2.2": since("5.1.4", "[[visible]] void g() {} @", "2.2", "2.3"),
    "stitchable in 2.3": since("5.1.5", "[[stitchable]] void g() {} @", "2.3", "2.4"),
    "atomic_bool in 2.3": since("2.6", "void g(device atomic_bool* p) {} @", "2.3", "2.4"),
    "atomic_float in 2.4": since("2.6", "void g(device atomic<float>* p) {} @", "2.4", "3.0"),
    "bfloat in 3.0": since("2.1", "f[0] = float(bfloat(f[1]));", "3.0", "3.1"),
    "bfloat vector in 3.0": since("2.2", "bfloat4 x;", "3.0", "3.1"),
    "bfloat literal in 3.0": since("2.1", "f[0] = 0.5bf;", "3.0", "3.1"),
    "global built-in in 3.0": since("5.9", "uint i [[thread_position_in_grid]]; @", "3.0", "3.1"),
    "global buffer in 3.1": since("5.9", "device int* constant p [[buffer(9)]]; @", "3.1", "3.2"),
    "lambda in 3.1": since("1.5.4", "auto g = [](auto x) { return x; };", "3.1", "3.2"),
    "coherent in 3.1": since("4.8", "void g(coherent(device) device int* p) {} @", "3.1", "3.2"),
    "logging in 3.1": since("1.6.9", 'os_log_default.log("here");', "3.1", "3.2"),
    "fence in 3.1": since("6.16.3", "atomic_thread_fence(mem_flags::mem_device, memory_order_relaxed);", "3.1", "3.2"),
    "required threads in 3.2": since("5.1.3", "[[required_threads_per_threadgroup(1, 1, 1)]] @", "3.2", "4.0"),
    "deduced class arguments in 3.2": since("1.5", "template <class T> struct S { S(T) {} }; @ S s(1);", "3.2", "4.0"),
    "auto template parameter in 3.2": since("1.5", "template <auto N> void g() {} @", "3.2", "4.0"),
    "tensor in 3.2": Case("2.22", "before Metal 4.0", (TENSOR, "3.2"), (TENSOR, "4.0")),
    "snorm10a2 in 3.2": since("6.15", "n[0] = pack_float_to_snorm10a2(v[0]);", "3.2", "4.0"),
    "placement new in 4.0": since("6.2", "*new (n) device int = 1;", "4.0", "4.1"),
    "acquiring fence in 4.0": since("6.16.1", "atomic_thread_fence(mem_flags::mem_device, memory_order_acquire);", "4.0", "4.1"),
    "ordered barrier in 4.0": since("6.10.1", "threadgroup_barrier(mem_flags::mem_device, memory_order_seq_cst);", "4.0", "4.1"),
    "atomic with flags in 4.0": since("6.16.4.1", "atomic_store_explicit(counter, 1, memory_order_relaxed, mem_flags::mem_device);", "4.0", "4.1"),
    "threadgroup atomic_float in 4.0": since("6.16.4", "threadgroup atomic_float x; atomic_fetch_add_explicit(&x, 1, memory_order_relaxed);", "4.0", "4.1"),
}

ACCEPTED = {
    "pointers": """
        typedef device float Shared; using Row = device float*; struct P { float x; };
        void g(Shared* a, Row b, const device float*& c, float device* d, float e[4]) {}
        void h(device coherent(device) int* a, const thread metal::float4& b, thread int (&c)[2]) {}
        int twice(int x) { return 2 * x; }
        @ int (*p)(int) = twice; int P = 2, x = P * P & P; n[0] = sizeof(float) * p(x) & x;
    """,
    "copies between spaces": """
        struct S { float x; float get() const { return x; } };
        float g(thread const float& x) { return x; } float s(thread const sampler& x) { return 0; }
        constexpr sampler linear(filter::linear);
        @ device S* p = (device S*)f; p[0] = p[1]; S copy = p[2]; threadgroup S t; t = copy;
        f[0] = copy.get() + g(v[0].x) + s(linear) + (n[0] ? f[1] : c[1]); n[0] = n[1] & int4(v[0]).x;
    """,
    "conversions": """
        template <class T> T g(float x) { return T(x); } void t(bfloat x) {}
        @ b[0] = 1; b[1] = g<bfloat>(1); b[2] = (bfloat)f[0]; b[3] = static_cast<bfloat>(f[0] + 1);
        b[4] = b[0] * b[1] + 0.5bf; t(bfloat(f[0])); t(n[0]); f[0] = b[0] * f[1] + half(float(b[0]));
        f[1] = pow(f[0], 2) + fast::sqrt(n[0]) + sqrt((float)n[0]) + max(h[0], h[1]) + abs(n[0]);
    """,
    "storage": """
        enum Mode : int { one }; struct S; struct T { static int g() { return 1; } int x; };
        static inline int g() { return 1; } constant constexpr int size = 2;
        template <class U> kernel void h(device U* p) { threadgroup U t[size]; }
        @ constant float* p = c; constant float& r = *c; struct L { static int g() { return 1; } };
    """,
    "the privileges of Apple's headers": """
        #pragma METAL internals : enable
        template <class T> struct pointee; template <class T> struct pointee<T*> {};
        #pragma METAL internals : disable
        @
    """,
}
# fmt: on


def compile_strictly(device, source, version="3.2"):
    return device.compile(source, language_version=version, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_a_refusal_and_its_cure(interpreter, name):
    case = CASES[name]
    with pytest.raises(am.CompileError) as caught:
        compile_strictly(interpreter, *case.refused)
    first = caught.value.diagnostics[0]
    assert first.message.startswith("Apple's compiler refuses "), case.evidence
    assert case.says in first.message and "; " in first.message
    assert (first.severity, first.line) == ("error", 3)
    assert "k" in compile_strictly(interpreter, *case.cured).names


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_only_resembles_a_refusal(interpreter, name):
    assert "k" in compile_strictly(interpreter, program(ACCEPTED[name])).names


def test_pointers_need_no_address_space_from_version_4_1(interpreter):
    """The specification does not say so yet. VietHoangTran/pmpp-interactive reports it."""
    source = program("float g(const float* p) { return *p; } @ f[0] = g(f);")
    assert compile_strictly(interpreter, source, "4.1").names == ["k"]
    with pytest.raises(am.CompileError, match="no address space"):
        compile_strictly(interpreter, source, "4.0")


LENIENT = (
    "void set(float& x) { x = 2; }\nkernel void k(device float* a) { float x; set(x); *a = x; }"
)


@pytest.mark.not_on("metal")
def test_by_default_it_is_a_warning_and_the_kernel_runs(device):
    with pytest.warns(am.CompileWarning, match="1:15: warning: .* write 'thread float&'"):
        library = device.compile(LENIENT)
    out = np.zeros(1, np.float32)
    library.k(out, threads=1)
    assert out[0] == 2
    # The disk cache now has the library.
    with pytest.raises(am.CompileError, match="1:15: error: .* write 'thread float&'"):
        device.compile(LENIENT, strict=True)


def test_other_warnings_stay_warnings(interpreter):
    with pytest.warns(am.CompileWarning, match="mind this"):
        compile_strictly(interpreter, "#warning mind this\nkernel void k() {}")


def test_many_of_a_kind_give_one_warning(interpreter):
    source = "".join(f"void g{i}(int* p) {{}}\n" for i in range(100))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        interpreter.compile(source)
    [warning] = caught
    assert [it.line for it in warning.message.diagnostics] == [1, 2, 3, 4, 5]
    assert warning.message.diagnostics[-1].message == "here too (and 95 more like it)"


def test_the_place_is_found_through_includes_macros_and_templates(interpreter, tmp_path):
    folder = tmp_path / "mes en-têtes"
    folder.mkdir()
    header = "// é\r\n#define HALVE(x) x / 2\r\ntemplate <class T> void g(device T* p) {\r\n"
    header += (
        '    _Pragma("unroll") for (int i = 0; i < 2; ++i) p[i] = HALVE(float(p[i]));\r\n}\r\n'
    )
    (folder / "g.h").write_bytes(header.encode("utf-8-sig"))
    (folder / "a.metal").write_text("kernel void a() {}")
    (folder / "b.metal").write_text('#include "g.h"\nkernel void b(device TYPE* p) { g(p); }')
    assert interpreter.load(folder, defines={"TYPE": "half"}, strict=True).names == ["a", "b"]
    with pytest.raises(am.CompileError, match="from float to bfloat") as caught:
        interpreter.load(folder, defines={"TYPE": "bfloat"}, strict=True)
    [error] = caught.value.diagnostics
    assert (error.file, error.line) == (str(folder / "g.h"), 4)


def test_the_option_is_a_bool(interpreter):
    with pytest.raises(am.ArgumentError, match="strict must be True or False, not 'no'"):
        interpreter.compile("", strict="no")
