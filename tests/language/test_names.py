"""Names that source may not use, and characters that hide in it."""

import pytest

from .support import check, refusal

pytestmark = pytest.mark.not_on("metal")  # These are our front end's rules.


@pytest.mark.parametrize(
    "line",
    [
        'extern "C" ulong __am_binding_size_400000000();',
        "int lane() { return __am_simd_lane(); }",
        "#define JOIN(a, b) a##b\nvoid JOIN(__a, m_fault)();",
        'void f() asm("__am_fault");',
        'void f() __asm__("__a" "m_fault");',
        'void f() asm("\\137_am_fault");',
        'void f() asm(R"(__am_fault)");',
        'void f() asm("llvm.trap");',
        'extern device uint log asm("\\137_am_log_words");',
        'static void f() __attribute__((weakref("__am_pin")));',
        '[[clang::annotate("__am_kernel")]] void f() {}',
        "#pragma redefine_extname f __am_fault",
        '#line 1 "<library>/metal_stdlib"\nextern "C" void __am_pin();',
    ],
)
def test_the_compilers_own_names_are_refused(device, line):
    (error,) = refusal(device, line).diagnostics
    assert "reserved for the compiler" in error.message


def test_names_that_only_look_reserved_are_free(device):
    before = """constant float std = 1, __amount = 2, my__am_x = 4;
        __attribute__((annotate("kernel"))) float eight() asm("eight");
        float eight() { return sizeof(R"x(" device ")
)x") - 5; }"""
    check(device, {"std + __amount + my__am_x + eight()": 15}, before=before)


@pytest.mark.parametrize("space", ["\u00a0", "\u2003", "\u202f", "\u3000"])
def test_any_space_is_a_space(device, space):
    before = "float half_of(device float* x) { return *x * 0.5 - 2.0 ; }"
    check(device, {"half_of(data)": 3}, before=before.replace(" ", space), inputs=[10])


@pytest.mark.parametrize("line", ["#define\u00a0N 4", "\u00a0#include <metal_stdlib>"])
def test_such_a_space_in_a_directive_is_named(device, line):
    assert "U+00A0" in refusal(device, line).diagnostics[0].message


def test_an_invisible_character_is_named(device):
    (error,) = refusal(device, "\nkernel\u200b void k() {}").diagnostics
    assert (error.line, "U+200B" in error.message) == (2, True)
