"""The examples, and the Python in the manual, run as they are written."""

import re
from pathlib import Path

import pytest

from .helpers import python

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.not_on("interpreter")  # It has no id to be opened by.


def assert_runs(device, *arguments):
    result = python(*arguments, ANYMETAL_DEVICE=device.id)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_example(device, name):
    assert_runs(device, ROOT / "examples" / name)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/textures.md", "docs/switching/mlx.md"]
)
def test_page(device, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    assert_runs(device, "-c", "\n".join(blocks))


def test_the_packages_docstring(device):
    assert_runs(device, "-c", "import anymetal, doctest; exit(doctest.testmod(anymetal).failed)")
