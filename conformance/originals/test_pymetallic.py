"""pymetallic's tests and examples. The last release that has them on PyPI is 0.2.2."""

import shutil
from xml.etree import ElementTree

import pytest

from .. import download
from .support import MARKS, code_block

pytestmark = MARKS

BROKEN = {
    # Its loop variable still holds the last buffer.
    "test_buffer_cleanup_on_deletion": "1 buffers still alive",
    # It asks for a kernel that its source lacks, which `test_pymetal.py` requires to raise.
    "test_kernel_cache_key_generation": "Function 'another_func' not found in library",
}
"""Tests that fail on the real package too, and how."""


@pytest.fixture(scope="module")
def sources():
    return download.sdist("pymetallic", "0.2.2")


@pytest.fixture(scope="module")
def release():
    return download.wheel("pymetallic", "0.3.1", download.MACOS)


@pytest.mark.parametrize(
    ("file", "count", "broken"),
    [
        ("test_buffer_lifecycle.py", 12, ["test_buffer_cleanup_on_deletion"]),
        ("test_kernel_cache_safety.py", 7, ["test_kernel_cache_key_generation"]),
        ("test_metal_resource_leaks.py", 11, []),
        ("test_pymetal.py", 19, []),
    ],
)
def test_its_own_tests(run, sources, tmp_path, file, count, broken):
    shutil.copy(sources / "tests" / file, tmp_path)
    psutil = download.wheel("psutil", "7.2.2")
    run("-m", "pytest", "--junitxml=report.xml", file, status=bool(broken), packages=[psutil])
    cases = ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")
    # A failure, an error and a skip each have an element with a message.
    problems = {case.get("name"): problem.get("message") for case in cases for problem in case}
    assert len(cases) == count and list(problems) == broken, problems
    assert all(BROKEN[name] in message for name, message in problems.items())


def test_its_example(run, sources):
    output = run(sources / "examples" / "basic_compute.py")
    assert "✅" in output and "❌" not in output


def test_the_readmes_example(run, release, tmp_path):
    example = code_block(release / "pymetallic-0.3.1.dist-info" / "METADATA", "import pymetallic")
    (tmp_path / "main.py").write_text(example + "assert np.array_equal(result, a + b)", "utf-8")
    run("main.py")
