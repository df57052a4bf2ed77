"""The compiler's errors speak Metal: address spaces have names, and calls show their arguments."""

import re

import pytest

from ..api.helpers import PRELUDE
from .support import refusal

CASES = [
    (
        "void g(device float* p) {}",
        "float x; g(&x);",
        "thread memory as a pointer to device memory",
    ),
    ("void g(device float* p) {}", "g(c);", "the arguments are ('constant float *')"),
    ("void g(threadgroup float& x) {}", "g(f[0]);", "device memory as a reference to threadgroup"),
    ("template <class T> void g(thread T* p) {}", "g(f);", "it takes only thread memory"),
    ("struct S { void g() device {} };", "S s; s.g();", "'device S' to value of type 'thread S'"),
    ("struct S { void g() device {} };", "((constant S*)c)->g();", "value of type 'constant S'"),
    ("struct S { int x; };", "*(constant S*)c = S{};", "object is in constant memory"),
    ("struct S { S(device int* p) {} };", "S s(f);", "the arguments are ('device float *')"),
    ("struct S { S() {} };", "threadgroup S s;", "a threadgroup variable whose type"),
    ("", "float x; device float* p = &x;", "an rvalue of type 'thread float *'"),
    ("", "f[0] = metal::max(2 * f[0], 1);", "is ambiguous; the arguments are ('float', 'int')"),
    ("", "f[0] = dot(half2(1), float3(1));", "the arguments are ('half2', 'float3')"),
    ("void g(texture2d<float> t) { t.read(t); }", "", "'read'; the arguments are ('metal::texture"),
    ("", 'printf("%f", f[0]);', "Metal has no 'printf'; write os_log_default.log("),
]


@pytest.mark.parametrize(("before", "body", "expected"), CASES)
def test_an_error(interpreter, before, body, expected):
    source = f"{PRELUDE}{before} kernel void k(device float* f, constant float* c) {{ {body} }}"
    message = str(refusal(interpreter, source))
    assert expected in message
    assert not re.search(r"__am|__attribute__|address_space|space '|generic|loader_", message)


def test_each_instantiation_has_its_own_arguments(interpreter):
    source = f"""{PRELUDE}template <class T> T g(T x) {{ return max(x, 1u); }}
        kernel void k() {{ g(1u); g(1); g(1.0f); }}"""
    found = re.findall(r"the arguments are (.*)", str(refusal(interpreter, source)))
    assert found == ["('int', 'uint')", "('float', 'uint')"]
