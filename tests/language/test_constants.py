"""What the compiler works out must be what a kernel would."""

import numpy as np
import pytest

from ..api.helpers import PRELUDE
from .support import check, refusal, run

SILENCE = '#pragma clang diagnostic ignored "-Weverything"\n'

SHIFTS = {
    "(1u << 32) - 1": 0,
    "256 >> 36": 16,
    "-256 >> 36": -16,
    "3 << -31": 6,
    "1l << 65": 2,
    "(1ul << 40) >> 102": 4,
    "uchar(1) << 33": 2,
    "1 << 2 << 33": 8,
    "1 << 1 + 32": 2,
    "ONE << WIDE": 2,
    "ONE<WIDE?256>>WIDE:0": 128,
    "left(5u, 32)": 5,
    "in_place(5u, 33)": 5,
}


@pytest.mark.parametrize("pragma", ["", SILENCE], ids=["plain", "silenced"])
@pytest.mark.parametrize(
    "declaration",
    [
        "long NAME = VALUE;",
        "const long NAME = VALUE;",
        "constexpr long NAME = VALUE;",
        "enum : long { NAME = VALUE };",
        "long NAME = integral_constant<long, (VALUE)>::value;",
        "long NAME = sizeof(char[(VALUE) + 100]) - 100l;",
        "program scope",
    ],
)
def test_shift_counts_wrap(device, declaration, pragma):
    before = f"""{pragma}
        enum {{ ONE = 1, WIDE = 33 }};
        template <class T> constexpr T left(T x, int n) {{ return x << n; }}
        constexpr uint in_place(uint x, int n) {{ x <<= n; x >>= n + 32; return x; }}
    """
    is_global = declaration == "program scope"
    template = "constant long NAME = VALUE;" if is_global else declaration
    declared = "".join(
        template.replace("NAME", f"c{i}").replace("VALUE", shift) for i, shift in enumerate(SHIFTS)
    )
    check(
        device,
        {f"long(c{i})": value for i, value in enumerate(SHIFTS.values())},
        before=before + declared * is_global,
        setup=declared * (not is_global),
    )


def test_the_end_of_two_argument_lists_is_no_shift(device):
    before = """
        template <int N> enable_if_t<N >= 2, vec<int, N>> ones() { return 1; }
        struct Size { template <class T> int operator()() const { return sizeof(T); } };
        template <template <class> class C> int twice() { return sizeof(C <C <int>>); }
        template <class T> struct Pair { T a, b; };"""
    expected = {"ones<2>().y": 1, "Size().operator()<Pair<int>>()": 8, "twice<Pair>()": 16}
    check(device, expected, before=before)


def test_shifts_keep_their_types_and_overloads(device):
    before = """
        struct Bits { uint few : 4; };
        struct Big {
            int digits;
            template <class T> Big operator<<(T n) const { return {digits + int(n)}; }
            void operator>>=(int n) { digits -= n; }
        };
        int operator>>(int a, Big b) { return a - b.digits; }
        enum class Flag { on = 1 };
        int operator<<(Flag, int n) { return -n; }
        template <class... T> int chain(T... counts) { return (1 << ... << counts); }"""
    expected = {
        "(bits.few << n) - 100 < 0": 1,
        "sizeof(short(1) << n) + sizeof(1l >> n)": 12,
        "(big << 40).digits": 41,
        "(big >>= 50, big.digits)": -49,
        "100 >> Big{n}": 98,
        "Flag::on << 40 + n": -42,
        "(int2(1, 2).yx << n).x": 8,
        "(2 << uint2(n, 1)[0]) >> n": 2,
        "chain(1, n)": 8,
        "sizeof(array<array<char, 8 / 2>, (64 >> 36)>)": 16,
    }
    check(device, expected, before=before, setup="int n = 2; Bits bits = {3}; Big big = {1};")


@pytest.mark.not_on("metal")  # Metal does not promise the first.
def test_results_do_not_depend_on_which_warnings_are_on(device):
    before = SILENCE + "constant uint2 sides = uint2(8, 4);"
    check(device, {"7 / 0": 7, "sizeof(own)": 32}, before=before, setup="float own[sides.x];")


@pytest.mark.not_on("metal")  # Apple's compiler has other words for it.
@pytest.mark.parametrize(
    "declaration",
    [
        "constant float h = v * 0.5f;",
        "static constant float h = member;",
        "static const float2 h = float2(1, *(&v));",
        "constant float h[] = {1, v};",
        "static thread float& h = v;",
        "float h = [=] { static constant float h = v; return h; }();",
    ],
)
def test_a_local_that_would_keep_its_first_value_is_refused(device, declaration):
    source = f"""struct S {{ float member; float f(float v) {{
        {declaration}
        return sizeof h; }} }};
        kernel void k(device float* x) {{ *x = S().f(*x); }}"""
    (error,) = refusal(device, source).diagnostics
    assert (error.line, "local 'h'" in error.message) == (2, True)


@pytest.mark.not_on("metal")  # Apple's compiler wants these at program scope.
def test_a_constant_local_may_be_computed_from_constants(device):
    source = f"""{PRELUDE} constant float gain [[function_constant(0)]];
        kernel void k(device float* x) {{
            const int two = 2;
            constant float2 scaled = float2(gain, 1) * two;
            static constant float root = sqrt(16.0f);
            *x = scaled.x + root;
        }}"""
    x = np.zeros(1, np.float32)
    device.compile(source).kernel("k", constants={"gain": 3})(x, threads=1)
    assert x[0] == 10


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("float4 v = {1};", [1, 0, 0, 0]),
        ("float4 v{data[0]};", [8, 0, 0, 0]),
        ("constexpr int4 v = int4{1};", [1, 0, 0, 0]),
        ("float4 v = 5; v = {1};", [1, 0, 0, 0]),
        ("half4 v = [] () -> half4 { return {2}; }();", [2, 0, 0, 0]),
        ("struct { int n; float4 v; } s = {0, {1}}; float4 v = s.v;", [1, 0, 0, 0]),
        ("struct { int n; float4 v; } s = {0, 1}; float4 v = s.v;", [1, 1, 1, 1]),
        ("float4 all[] = {1, {2}}, v = all[0] + all[1];", [3, 1, 1, 1]),
        ("float4 v = [] (float4 given) { return given; }({1, 2});", [1, 2, 0, 0]),
        ("float4 v = {float4(3)};", [3, 3, 3, 3]),
        ("float4 v = {float2(1, 2), 3, 4};", [1, 2, 3, 4]),
        ("float4 v = {};", [0, 0, 0, 0]),
    ],
)
def test_braces_pad_where_parentheses_fill(device, statement, expected):
    body = f"{statement} for (int n = 0; n < 4; ++n) out[n] = v[n];"
    assert run(device, body, inputs=[8]) == expected


def test_braces_in_a_template(device):
    before = "template <class T> T one() { return T{1}; }"
    check(device, {"one<float>()": 1, "one<int2>().x": 1, "one<int2>().y": 0}, before=before)


@pytest.mark.not_on("metal")  # Apple's compiler may find the first call ambiguous.
def test_braces_choose_the_overload_of_their_length(device):
    before = "int f(float2) { return 2; } int f(float3) { return 3; }"
    check(device, {"f({1, data[0]})": 2, "f({1, 2, 3})": 3}, before=before)


@pytest.mark.parametrize("declaration", ["float2 v", "const float2 v", "constexpr float2 v"])
def test_too_many_values_in_braces_are_refused(device, declaration):
    source = f"kernel void k(device float2* x) {{\n{declaration} = {{1, 2, 3}};\n*x = v; }}"
    assert refusal(device, source).diagnostics[0].line == 2


def test_too_many_values_at_program_scope_are_refused(device):
    source = "\nconstant float2 v = {1, 2, 3};\nkernel void k(device float2* x) { *x = v; }"
    assert refusal(device, source).diagnostics[0].line == 2
