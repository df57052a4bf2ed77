"""Finding a kernel's lines in the files of the program that compiles it."""

import runpy

import pytest

import anymetal as am

pytestmark = pytest.mark.only_on("cpu")

COMPILE = """
import pathlib, textwrap
from anymetal import _origins, device
HERE = pathlib.Path(__file__).parent
def compile(source):
    device("cpu").compile(_origins.with_line_directives(source, _origins.callers(), "<own>"))
"""
KERNEL = """kernel void first(device float* values, uint position [[thread_position_in_grid]]) {
    float doubled = values[position] * 2;
    values[position] = doubled + ABSENT;
}
""".lower()
FORMATTED = KERNEL.replace("{", "{{").replace("}", "}}").replace("+ absent", "+ absent + {1}")
INDENTED = "".join("    " + line for line in KERNEL.splitlines(keepends=True))
PIECES = "\n".join("    " + repr(line) for line in KERNEL.splitlines(keepends=True))
SKIPPED = "#if 0\n{chr(10) * 3}\n#endif\n/* {chr(10) * 2} */\n#define A \\\\\n{chr(49)}\n"

PROGRAMS = {
    "literal": f'compile("""{KERNEL}""")',
    "the nearest of two": f'"""{KERNEL}"""\n\n\ncompile("""{KERNEL}""")',
    "one line": 'compile("kernel void k() { absent; }")',
    "formatted": f'compile(f"""\n{FORMATTED}""")',
    "dedented": f'compile(textwrap.dedent("""\n{INDENTED}"""))',
    "joined": f'compile("\\n" * 7 + """\n{KERNEL}""")',
    "in pieces": f"compile(\n{PIECES}\n)",
    "after directives": f'compile(f"""\n{SKIPPED}{FORMATTED}""")',
}


def first_error(folder, program, newline="\n"):
    folder.mkdir(exist_ok=True)
    (folder / "main.py").write_text(COMPILE + program, "utf-8-sig", newline=newline)
    with pytest.raises(am.CompileError) as caught:
        runpy.run_path(str(folder / "main.py"))
    error = caught.value.diagnostics[0]
    return error.file, error.line, error.column


def last_place(text):
    before = text[: text.rindex("absent")].split("\n")
    return len(before), len(before[-1]) + 1


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_string_is_found(device, tmp_path, program):
    assert first_error(tmp_path, program) == (
        str(tmp_path / "main.py"),
        *last_place(COMPILE + program),
    )


def test_odd_paths_and_line_ends_change_nothing(device, tmp_path):
    folder, program = tmp_path / "é odd folder", PROGRAMS["literal"]
    found = first_error(folder, program, "\r\n")
    assert found == (str(folder / "main.py"), *last_place(COMPILE + program))


def test_a_file_that_was_read_is_found(device, tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "a.metal").write_text(KERNEL.replace("absent", "1"))
    (tmp_path / "kernels" / "b.metal").write_text(KERNEL)
    program = 'compile("#define N 1\\n" + (HERE / "kernels" / "b.metal").read_text())'
    assert first_error(tmp_path, program) == (
        str(tmp_path / "kernels/b.metal"),
        *last_place(KERNEL),
    )


def test_a_line_in_common_does_not_place_a_source(device, tmp_path):
    program = f'"""\n{KERNEL}"""\ncompile({KERNEL.replace("position", "at")!r}[:-1])'
    assert first_error(tmp_path, program)[:2] == ("<own>", 3)
