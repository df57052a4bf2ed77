"""What the tests of the replaced packages share."""

import re
from pathlib import Path

import pytest

# The interpreter has no id to be opened by, and `check` raises what the drop-ins let pass.
MARKS = pytest.mark.not_on("interpreter", "check")


def code_block(page: Path, containing: str) -> str:
    """The first fenced block of a Markdown page that has some text in it."""
    text = page.read_text(encoding="utf-8")
    blocks: list[str] = re.findall(r"^```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if containing in block)
