import sys

import pytest

from .helpers import WARNINGS, sdk


@pytest.fixture(scope="session", autouse=True)
def _on_linux():
    if sys.platform != "linux":
        pytest.skip("libMetal.so is for Linux")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles and links a program, with a command line as for a Mac."""

    def build(*arguments, compiler="clang"):
        program = tmp_path_factory.mktemp("native") / "program"
        frameworks = ["-framework", "Metal", "-framework", "Foundation"]
        sdk(compiler, "-g", *WARNINGS, *arguments, *frameworks, "-o", program)
        return program

    return build
