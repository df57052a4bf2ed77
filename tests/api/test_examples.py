"""The Python programs in `examples/`. Each checks its own answer."""

import numpy as np
import pytest
from PIL import Image

from ..manual import ROOT
from .helpers import python_output

pytestmark = pytest.mark.in_a_new_process

EXAMPLES = ROOT / "examples"


def run(name, *arguments, **options):
    return python_output(EXAMPLES / name, *arguments, **options)


def test_the_index_lists_every_example():
    index = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    paths = [*EXAMPLES.glob("[a-z]*.*"), *EXAMPLES.glob("native/*")]
    names = [path.relative_to(EXAMPLES) for path in paths]
    assert names and [name for name in names if f"]({name})" not in index] == []


def test_the_reduction(device):
    assert run("row_sums.py", ANYMETAL_DEVICE=device.id) == f"500 rows summed on {device.name}\n"


def test_the_image_filter(device, tmp_path):
    run("edges.py", cwd=tmp_path, ANYMETAL_DEVICE=device.id)
    with Image.open(tmp_path / "edges.png") as edges:
        assert edges.size == (640, 480) and edges.getextrema() == (0, 255)


def test_the_image_filter_takes_a_picture(device, tmp_path):
    Image.fromarray(np.uint8([[0, 0, 0, 10, 10]] * 3)).convert("RGB").save(tmp_path / "step.png")
    run("edges.py", "step.png", cwd=tmp_path, ANYMETAL_DEVICE=device.id)
    with Image.open(tmp_path / "edges.png") as edges:
        assert np.asarray(edges).tolist() == [[0, 0, 40, 40, 0]] * 3


@pytest.mark.heavy
def test_the_animation(device, tmp_path):
    run("nbody.py", cwd=tmp_path, ANYMETAL_DEVICE=device.id)
    with Image.open(tmp_path / "nbody.gif") as animation:
        assert animation.n_frames == 80  # Pillow would merge frames that did not differ.


@pytest.mark.usefixtures("checker")
def test_the_checker_session():
    draft, with_barrier, mended = run("find_bugs.py").split("\n== ")[1:]
    assert "[races]" in draft
    assert "[races]" not in with_barrier and "reads `tile[64]`" in with_barrier
    assert "No fault" in mended
