"""Uses anymetal from outside the checkout.

The checks in this folder build everything afresh, so they are not part of the suite.
"""

import sys

from ..manual import ROOT
from ..programs import SHELL, attempt, path_from

OF_THIS_CHECKOUT = ("ANYMETAL_CLANG", "CARGO_TARGET_DIR", "PYTHONPATH", "VIRTUAL_ENV")


class Environment:
    """A new virtual environment in a folder, with nothing installed or cached."""

    def __init__(self, folder):
        self.folder = folder
        self.run('"$PYTHON" -m venv environment', PYTHON=sys.executable)

    def run(self, script, cwd=None, **variables):
        """The output of a script that must succeed, and knows nothing of this checkout's Python."""
        variables |= dict.fromkeys(OF_THIS_CHECKOUT)
        variables["PATH"] = path_from(self.folder / "environment" / "bin")
        variables["ANYMETAL_CACHE_DIR"] = self.folder / "cache"
        result = attempt(*SHELL, script, cwd=cwd or self.folder, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def install(self, requirement):
        self.run('pip install "$REQUIREMENT"', REQUIREMENT=requirement)
        return self

    def assert_is_complete(self):
        """The demo runs, and the files that are not Python came along."""
        assert_demo_is_right(self.run("anymetal demo"))
        assert (self.folder / "anymetal-demo.png").exists()

        (packages,) = self.folder.glob("environment/lib/*/site-packages")
        for name in (
            "py.typed",
            "_native.pyi",
            "compat/mlx_helpers",
            "../anymetal_sdk/include/Metal/Metal.h",
            "../pytest_anymetal",
        ):
            assert (packages / "anymetal" / name).exists()

        if sys.platform == "linux":
            script = 'anymetal sdk clang -fobjc-arc "$SOURCE" -framework Metal && ./a.out'
            output = self.run(script, SOURCE=ROOT / "examples/native/histogram.m")
            assert output.startswith("right on ")


def assert_demo_is_right(output):
    assert output.count(" ms   right\n") == 4
