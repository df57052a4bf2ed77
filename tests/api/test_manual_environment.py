"""The manual's table of environment variables lists those that the code reads, and no others."""

import re

from ..manual import ROOT

FOLDERS = ["benchmarks", "conformance", "crates", "examples", "python", "racket", "tests"]

# Our own names are often passed to a helper, so any string that is one counts. `env!` is left out,
# because it is read while building.
OUR_NAME = re.compile(r'(?<!env!\()"(ANYMETAL_[A-Z_]+)"')
DIRECT_READ = re.compile(
    r"(?:env::var(?:_os)?\(|environment::text\(|environ\.get\(|environ\[|getenv[ (])"
    r'"([A-Z_]+)"(?!\] =)'
)

READ_BY_A_DEPENDENCY = {"CUDA_VISIBLE_DEVICES", "XDG_CACHE_HOME"}
SET_BY_A_TEST_FOR_ITS_CHILD = {"ANYMETAL_TEST_IN_CHILD"}
SET_BY_MAKE = {"CURDIR", "MAKE", "MAKECMDGOALS"}


def read_by_sources():
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    names = set()
    for path in paths:
        # A build script reads what cargo sets for it.
        if path.suffix in (".py", ".rkt", ".rs") and path.name != "build.rs":
            text = path.read_text(encoding="utf-8")
            names.update(OUR_NAME.findall(text), DIRECT_READ.findall(text))
    return names - SET_BY_A_TEST_FOR_ITS_CHILD


def read_by_make():
    """The variables that the Makefile uses, and does not itself set for good."""
    text = (ROOT / "Makefile").read_text(encoding="utf-8")
    used = set(re.findall(r"(?<!\$)\$\(([A-Z_]+)\)", text))
    return used - set(re.findall(r"^([A-Z_]+) :?=", text, re.MULTILINE)) - SET_BY_MAKE


def test_the_table_agrees_with_the_code():
    page = (ROOT / "docs" / "environment.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([A-Z_]+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(read_by_sources() | read_by_make() | READ_BY_A_DEPENDENCY)
