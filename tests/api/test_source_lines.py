"""Source lines as comments in generated code."""

import re

import pytest

from anymetal import _native

from .helpers import PRELUDE, python_output

pytestmark = pytest.mark.only_on("cpu")

FORMS = ["ir", "asm", "sm_90"]
HEADER = "float ratio(float a, float b) {\n    return precise::divide(a, b);\n}\n"
SOURCE = """#include "ratio.h"
kernel void k(device float* x, device const float* y, uint i [[thread_position_in_grid]]) {
    float root = precise::sqrt(y[i]);
    for (uint j = 0; j < i; ++j)
        root = ratio(root, y[j]);
    x[i] = root;
}
"""
COMMENT = re.compile(r"^[ \t]+(?:;|//) (?:\S.*?:\d+  .*|\(no line\))\n", re.MULTILINE)


def lines_of(code, instruction):
    """The comments under which the instructions that match stand."""
    parts = re.split(f"({COMMENT.pattern})", code, flags=re.MULTILINE)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return {it.split(maxsplit=1)[1].strip() for it, part in pairs if re.search(instruction, part)}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ratio.h").write_text(HEADER)
    (tmp_path / "my kernel.metal").write_bytes((PRELUDE + SOURCE).encode().replace(b"\n", b"\r\n"))
    return tmp_path / "my kernel.metal"


@pytest.mark.parametrize("form", FORMS)
def test_the_same_instructions_stand_under_the_users_lines(device, path, form):
    kernel = device.load(path).k
    code = _native._code(kernel, form, lines=True)
    assert lines_of(code, r"sqrt") == {f"{path}:5  float root = precise::sqrt(y[i]);"}
    (line,) = lines_of(code, r"fdiv|div\.\S*f32|div[ps]s")
    assert line.endswith("ratio.h:2  return precise::divide(a, b);")
    assert COMMENT.sub("", code) == _native._code(kernel, form)


@pytest.mark.parametrize("form", FORMS)
def test_source_text_stays_a_comment(device, form):
    remark = "/* é \x1b[2J \f \u2028 \x85 \u202e ; at 1:1 neg.s32 a, b; */"
    source = f"kernel void k(device float* x) {{\n x[0] *= 3; {remark} \\\n\n x[1] /= x[0];"
    kernel = device.compile(source + " /*" + "long " * 1000 + "*/\n}").k
    code = _native._code(kernel, form, lines=True)
    assert COMMENT.sub("", code) == _native._code(kernel, form)
    comments = [comment.strip() for comment in COMMENT.findall(code)]
    assert all(it.isprintable() and len(it) < 200 and not it.endswith("\\") for it in comments)
    assert any(r"\u{1b}[2J" in it and "neg.s32 a, b;" in it for it in comments)
    assert ("é" in code, code.isascii()) == (form != "sm_90", form == "sm_90")


@pytest.mark.parametrize("options", [[], ["--emit", "ptx"], ["--after", "vectorize"]])
def test_the_command_shows_them(path, options):
    output = python_output("-m", "anymetal", "inspect", path, "--lines", *options)
    assert f"{path}:8  x[i] = root;" in output
    assert " ; at " not in output and ".loc\t" not in output
