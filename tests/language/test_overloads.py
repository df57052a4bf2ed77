"""`thread` is an address space like the others, in overloads, specialisations and methods."""

import pytest

from .support import check, refusal, run

POINTERS = "float own = 0; threadgroup float shared;"


@pytest.mark.parametrize(
    "pattern", ["thread T*", "T thread*", "thread T&", "const thread T*", "Box<thread T*>"]
)
def test_a_specialisation_for_thread_memory(device, pattern):
    before = f"""
        template <class T> struct Box {{}};
        template <class T> struct Local {{ static int get() {{ return 0; }} }};
        template <class T> struct Local<{pattern}> {{ static int get(); }};
        template <class T> int Local<{pattern}>::get() {{ return 1; }}
        template <class T> constant constexpr int local = 0;
        template <class T> constant constexpr int local<{pattern}> = 1;"""
    expected = {}
    for space in "thread", "device", "threadgroup", "constant":
        type = pattern.replace("thread", space).replace("T", "int")
        expected[f"Local<{type}>::get() + local<{type}>"] = 2 * (space == "thread")
    check(device, expected, before=before)


def test_a_specialisation_for_a_pack_of_thread_pointers(device):
    before = """
        template <class... T> struct All { enum { value = 0 }; };
        template <class... T> struct All<thread T*...> { enum { value = 1 }; };"""
    expected = {
        "All<thread int*, thread half*>::value": 1,
        "All<thread int*, device int*>::value": 0,
    }
    check(device, expected, before=before)


@pytest.mark.parametrize(
    ("thread", "other"),
    [
        ("int f(thread float*)", "template <class T> int f(const device T*)"),
        ("typedef thread float* P; int f(P p)", "template <class T> int f(const device T*)"),
        ("int f(const thread float*)", "template <class T> int f(device T*)"),
        ("template <class T> int f(thread T*)", "int f(const device float*)"),
        ("template <class T> int f(T thread*)", "template <class T> int f(const device T*)"),
        ("template <class T> int f(const thread T*)", "int f(const device void*)"),
        ("template <class T> int f(thread T p[])", "int f(bool)"),
    ],
)
def test_a_pointer_reaches_the_overload_for_its_space(device, thread, other):
    before = f"{thread} {{ return 1; }}\n{other} {{ return 2; }}"
    check(device, {"f(&own)": 1, "f(data)": 2}, before=before, setup=POINTERS)


def test_a_reference_reaches_the_overload_for_its_space(device):
    before = """
        template <class T> int f(const thread T&) { return 1; }
        int f(int) { return 2; }
        template <class T, int N> int g(thread T (&)[N]) { return 1; }
        template <class T> int g(const threadgroup T*) { return 2; }"""
    expected = {"f(own)": 1, "f(data[0])": 2, "g(few)": 1, "g(tile)": 2}
    setup = POINTERS + "float few[2]; threadgroup float tile[2];"
    check(device, expected, before=before, setup=setup)


@pytest.mark.not_on("metal")  # The limit is our front end's.
@pytest.mark.parametrize(
    ("other", "argument"),
    [("device void* p", "x"), ("bool b", "x"), ("threadgroup void* p", "&shared")],
)
def test_a_call_that_would_reach_the_thread_overload_is_refused(device, other, argument):
    source = f"""int f(thread float* p) {{ return 1; }} int f({other}) {{ return 2; }}
        kernel void k(device float* x) {{ threadgroup float shared;
            *x = f({argument}); }}"""
    (error,) = refusal(device, source).diagnostics
    assert (error.line, "argument 1 of 'f'" in error.message) == (3, True)


def test_a_template_can_ask_whether_a_function_takes_a_space(device):
    before = """int f(int, thread float*);
        template <class T> auto takes(T p, int) -> decltype(f(0, p)) { return 1; }
        template <class T> int takes(T, long) { return 0; }"""
    check(device, {"takes(&own, 0)": 1, "takes(data, 0)": 0}, before=before, setup=POINTERS)


def test_pointers_do_not_convert_between_spaces(device):
    expected = {
        "is_convertible_v<device int*, thread int*>": 0,
        "is_convertible_v<threadgroup int&, thread int&>": 0,
        "is_convertible_v<thread int*, const thread int*>": 1,
        "is_convertible_v<device int*, const device int*>": 1,
        "is_convertible_v<device int&, float>": 1,
    }
    check(device, expected)


def test_a_string_reaches_the_overload_for_constant_memory(device):
    before = """int f(constant char*) { return 1; } int f(const thread char*) { return 2; }
        int g(constant char*) { return 1; } int g(bool) { return 2; }"""
    before += """
        template <class T> int one(T text) { return f(text); }
        template <class... T> int all(int, T... texts) { return (f(texts) + ...); }"""
    expected = {'f("a")': 1, 'g("a" "b")': 1, "f(__func__)": 1}
    check(device, expected | {'one("a")': 1, 'all(0, "a", __func__)': 2}, before=before)


@pytest.mark.parametrize(
    "body",
    [
        "return which();",
        "return this->which();",
        "return space(x);",
        "return [=] { return space(x); }();",
        "return [this] { return which(); }();",
        "int x = 0; return which() + x;",
        "return 1 * inherited();",
        "return Base::inherited();",
    ],
)
def test_methods_with_the_same_text_each_see_their_own_space(device, body):
    before = f"""
        int space(const thread float&) {{ return 1; }}
        int space(const device float&) {{ return 2; }}
        struct Base {{
            int inherited() const thread {{ return 1; }}
            int inherited() const device {{ return 2; }}
        }};
        struct S : Base {{
            float x;
            int which() const thread {{ return 1; }}
            int which() const device {{ return 2; }}
            int get() const thread {{ {body} }}
            int get() const device {{ {body} }}
        }};"""
    check(device, {"S().get()": 1, "((device S*)data)->get()": 2}, before=before)


def test_a_const_method_beats_a_thread_one(device):
    before = """typedef struct {
        float x;
        int get() thread { return 1; }
        int get() const device { return 2; }
    } S;"""
    check(device, {"own.get()": 1, "((device S*)data)->get()": 2}, before=before, setup="S own;")


@pytest.mark.not_on("metal")  # The limit is our front end's.
def test_a_call_that_would_reach_the_thread_method_is_refused(device):
    source = """struct S { int f(int) thread { return 1; } int f(float) device { return 2; } };
        kernel void k(device S* s, device int* x) { *x = s->f(true) + s->f(short(1)); }"""
    assert refusal(device, source).diagnostics[0].line == 2


@pytest.mark.not_on("metal")  # The limit is our front end's.
def test_a_constructor_that_would_call_the_thread_method_is_refused(device):
    source = """struct S {
        int k;
        S() thread : k(which()) {}
        S() constant : k(which()) {}
        int which() const thread { return 1; }
        int which() constant { return 4; }
    };
    constant S fixed; kernel void k(device int* x) { *x = fixed.k; }"""
    assert "the object of 'S'" in refusal(device, source).diagnostics[0].message


def test_a_conversion_for_each_space_serves_every_number(device):
    before = """struct S {
        float x, y;
        operator int() thread { return 1; }
        operator int() const device { return float2(x, y).y; }
    };"""
    expected = {"half(S())": 1, "half(*(const device S*)data)": 2}
    check(device, expected, before=before, inputs=[0, 2])


def test_a_method_tells_its_members_from_other_names(device):
    before = """constant int w = 5;
    struct S {
        float x, y[2];
        union { float z; int bits; };
        uint few : 4, : 4;
        enum Kind { first = 1 } kind;
        struct Inner { float w; };
        int (*call)(int);
        static int ten() { return 10; }
        float get(float z) const device { return int(x) + y[first] + z + this->z + w + ten(); }
    };"""
    check(
        device, {"((device S*)data)->get(100)": 1115 + 26}, before=before, inputs=[1000, 0, 6, 20]
    )


def test_a_lambda_in_a_device_method_writes_to_the_object(device):
    before = "struct S { float x; void set(float x) device { [=] { this->x = x; }(); } };"
    assert run(device, "((device S*)out)->set(3);", before=before) == [3]
