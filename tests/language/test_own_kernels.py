"""Strict mode takes the kernels of the package, the benchmarks, the examples and the manual."""

import json
import re

import pytest

from ..api.helpers import PRELUDE
from ..manual import ROOT

OPERATIONS = ROOT / "crates/anymetal/src/ops"
FOLDERS = ["benchmarks", "crates/anymetal/src/commands", "examples", "python", "tests/bindings"]
FILES = sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.metal"))

PATTERNS = [
    "README.md",
    "docs/**/*.md",
    "examples/*.*",
    "examples/native/*.*",
    "examples/native/*/src/*.rs",
    "crates/anymetal/examples/*.rs",
    "racket/anymetal/scribblings/*.scrbl",
]
EXCERPTS = ["architecture.md", "contributing.md"]
"""These pages show parts of filetests."""
PROGRAMS = [
    path
    for pattern in PATTERNS
    for path in sorted(ROOT.glob(pattern))
    if path.name not in EXCERPTS and b"kernel void" in path.read_bytes()
]

STRING = r'"((?:[^"\\]|\\.)*)"'
SAMPLE = re.compile(
    r'''^```metal\n(.*?)^```|"""(.*?)"""|R"\((.*?)\)"|r#"(.*?)"#|\#<<METAL\n(.*?)^METAL'''
    rf"|((?:{STRING}\s*)+)",
    re.DOTALL | re.MULTILINE,
)


def name(path):
    return str(path.relative_to(ROOT))


def compile_strictly(device, source, **options):
    version = "4.0" if "<metal_tensor>" in source else None
    return device.compile(source, language_version=version, strict=True, **options)


def samples(path):
    """The Metal in a page or a program: its blocks, and its strings that have a kernel."""
    page = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = ("".join(cell["source"]) for cell in json.loads(page)["cells"])
        yield from (cell.partition("\n")[2] for cell in cells if cell.startswith("%%metal"))
        return
    for match in SAMPLE.finditer(page):
        *whole, strings, _ = match.groups()
        pieces = re.findall(STRING, strings or "", re.DOTALL)
        text = "".join(filter(None, whole)) + "".join(pieces).replace("\\n", "\n")
        if "kernel void" in text:
            yield text


@pytest.mark.parametrize("path", FILES, ids=name)
def test_a_file(interpreter, path):
    # pymetallic's helpers join these to a prelude.
    prelude = PRELUDE if path.parent.name == "helpers" else ""
    source = prelude + path.read_text(encoding="utf-8")
    compile_strictly(interpreter, source, include_dirs=path.parent)


@pytest.mark.parametrize("path", PROGRAMS, ids=name)
def test_the_samples(interpreter, path):
    found = list(samples(path))
    assert found
    for sample in found:
        assert compile_strictly(interpreter, sample).names


@pytest.mark.parametrize(
    ("file", "types"),
    [
        (file, types)
        for file in ["arithmetic", "functions", "product_panels", "product_tiles", "reduce"]
        for types in ["half float half", "bfloat float bfloat"]
    ]
    + [(file, "short uint short") for file in ["arithmetic", "product_panels", "reduce"]]
    + [("cast", "float float bfloat"), ("cast", "bfloat float half"), ("cast", "long long bfloat")],
)
def test_a_built_in_operation(interpreter, file, types):
    source = "".join((OPERATIONS / f"{it}.metal").read_text() for it in ("prelude", file))
    defines = dict(zip(["INPUT", "WORKING", "OUTPUT"], types.split(), strict=True))
    assert interpreter.compile(source, defines=defines, strict=True).names
