"""The tutorial on debugging prints what it shows, as its kernel is edited step by step."""

import contextlib
import io
import pathlib

from ..manual import code_blocks

PAGE = "docs/tutorials/debugging.md"


def versions():
    """The kernel as each of the page's programs finds it."""
    first, barrier, body = (block.splitlines(True) for block in code_blocks(PAGE, "metal"))
    fixed = first[:12] + barrier + first[13:]
    return ["".join(lines) for lines in (first, fixed, fixed, fixed[:6] + body + fixed[18:])]


def outputs():
    variables = {}
    for source, program in zip(versions(), code_blocks(PAGE, "python"), strict=True):
        pathlib.Path("rows.metal").write_text(source)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(program, variables)
        yield output.getvalue()


def test_each_output(checker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(outputs()) == code_blocks(PAGE, "text")
