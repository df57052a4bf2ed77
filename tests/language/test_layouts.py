"""Layouts that differ between ABIs. `tests/oracle` compares many more with clang's for a Mac."""

import pytest

from .support import check, refusal, run

PADDED = "struct Padded { float4 v; float x; };"


@pytest.mark.parametrize(
    "declaration",
    [
        "struct __attribute__((packed)) S { float a; float4 v; };",
        "struct [[gnu::packed]] S { float a; float4 v; };",
        "struct S { float a; float4 v __attribute__((packed)); };",
        '_Pragma("pack(4)") struct S { float a; float4 v; };',
    ],
)
def test_a_vector_can_be_packed(device, declaration):
    body = """device S* s = (device S*)data; s[1].v += 10;
        out[0] = sizeof(S); out[1] = s->v.x; out[2] = data[9];"""
    assert run(device, body, before=declaration, inputs=range(10)) == [20, 1, 19]


def test_members_follow_the_padding_of_a_plain_base(device):
    before = PADDED + "template <class Base> struct Derived : public Base { float y; };"
    setup = "Derived<Padded> d = {{float4(1), 2}, 3};"
    expected = {"(thread char*)&d.y - (thread char*)&d": 32, "d.y": 3}
    check(device, expected, before=before, setup=setup)


@pytest.mark.not_on("metal")  # The limit is our front end's.
def test_a_second_base_that_would_lie_in_that_padding_is_refused(device):
    source = PADDED + "struct Small { float y; };\nstruct S : Padded, Small {};"
    error = refusal(device, source).diagnostics[0]
    assert (error.line, "another base class" in error.message) == (2, True)
