"""References to a vector's components, and their types. Apple's components have no address."""

import pytest

from .support import check, refusal, run

DIVIDE = "for (int n = 0; n < 4; ++n) v[n] /= s;"
SHOW = "for (int n = 0; n < 4; ++n) out[n] = v[n];"


@pytest.mark.parametrize("component", ["v.x", "v.r", "v[0]", "(&v)->x", "data[1] ? v.x : v.y"])
@pytest.mark.parametrize(
    ("before", "statement"),
    [
        (f"void f(thread float4& v, const thread float& s) {{ {DIVIDE} }}", "f(v, @);"),
        (
            f"template <class T> void f(thread float4& v, const thread T& s) {{ {DIVIDE} }}",
            "f(v, @);",
        ),
        (
            f"""typedef const thread float& Scale;
            struct F {{ F(thread float4& v, Scale s) {{ {DIVIDE} }} }};""",
            "F f(v, @);",
        ),
        ("", f"auto f = [&](const thread float& s) {{ {DIVIDE} }}; f(@);"),
        ("", f"const thread auto& s = @; {DIVIDE}"),
    ],
    ids=["function", "template", "constructor", "lambda", "local"],
)
def test_a_const_reference_is_bound_to_a_copy(device, before, statement, component):
    body = f"float4 v = *(device float4*)data; {statement.replace('@', component)} {SHOW}"
    assert run(device, body, before=before, inputs=[2, 4, 6, 8]) == [1, 2, 3, 4]


def test_each_kind_of_component_is_copied(device):
    before = """template <class V, class T> float before(thread V& v, const thread T& old) {
        v = V(0);
        return old;
    }"""
    setup = "half2 h = 3; uchar4 c = 200; bool2 b = true; long3 l = -5; packed_float3 p = 7;"
    setup += "float2x2 m(9);"
    expected = {
        "before(h, h.y)": 3,
        "before(c, c.a)": 200,
        "before(b, b[1])": 1,
        "before(l, l.z)": -5,
        "before(p, p[2])": 7,
        "before(m, m[1].y)": 9,
    }
    check(device, expected, before=before, setup=setup)


def test_a_deduced_reference_into_any_space_is_bound_to_a_copy(device):
    body = """threadgroup float4 shared; shared = 1;
        device float4* p = (device float4*)data;
        const auto& a = shared.x; const auto& b = p->y;
        shared = 5; *p = 5;
        out[0] = a; out[1] = b;"""
    assert run(device, body, inputs=[0, 2]) == [1, 2]


def test_a_reference_to_a_member_of_a_struct_is_no_copy(device):
    before = "struct S { float x, y; };"
    body = "S s = {1, 2}; const thread float& r = s.x; s.x = 5; out[0] = r;"
    assert run(device, body, before=before) == [5]


@pytest.mark.not_on("metal")  # Apple's compiler refuses these.
def test_any_other_reference_is_the_component_itself(device):
    body = f"""float4 v = 0;
        thread float& r = v.x; r = 1;
        auto&& s = v[1]; s = 2;
        thread float* p = &v.z; *p = 3;
        sincos(0.0f, v.w);
        {SHOW}"""
    assert run(device, body) == [1, 2, 3, 1]


@pytest.mark.not_on("metal")  # The limit is our front end's.
@pytest.mark.parametrize(
    "statement",
    ["struct R { const thread float& r; } kept = {v.x};", "auto pointer = &f; pointer(v.x);"],
)
def test_a_reference_that_cannot_be_followed_is_refused(device, statement):
    source = f"void f(const thread float&) {{}}\nkernel void k() {{ float4 v;\n{statement}\n}}"
    (error,) = refusal(device, source).diagnostics
    assert (error.line, "vector's component" in error.message) == (3, True)


def test_declared_types(device):
    types = {
        "v.x": "thread float&",
        "v.g": "thread float&",
        "v[0]": "thread float&",
        "v.xy": "thread float2&",
        "(v.zw)": "thread float2&",
        "v.xx": "float2",
        "fixed.x": "const thread float&",
        "(v + v).x": "float",
        "(&v)->zyx": "thread float3&",
        "s.x": "int",
        "s.v.x": "thread half&",
    }
    check(
        device,
        {f"is_same_v<decltype({expression}), {type}>": 1 for expression, type in types.items()},
        setup="float4 v; const float4 fixed = 0; struct { int x; half2 v; } s;",
    )


@pytest.mark.not_on("metal")  # Apple's compiler refuses these.
@pytest.mark.parametrize("value", ["0", "v.x"])
def test_a_variable_of_a_components_type_is_its_own(device, value):
    body = f"float4 v = 1; decltype(v.x) own = {value}; own = 5; out[0] = v.x; out[1] = own;"
    assert run(device, body) == [1, 5]
