"""The package's build back end: maturin's, which on Linux first builds `libMetal.so`.

Maturin builds one crate, and the framework is a second. Run as a script, this builds only that.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import maturin

ROOT = Path(__file__).resolve().parents[1]
SDK = ROOT / "python" / "anymetal_sdk"
LIBRARIES = SDK / "lib"
# Programs link to these too. All that we have of them is in the one library.
ALIASES = (
    "BlocksRuntime CoreFoundation CoreGraphics Foundation MetalKit QuartzCore System dispatch objc"
)

build_sdist = maturin.build_sdist
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    build_framework([])
    return maturin.build_wheel(*arguments, **keywords)


def build_editable(*arguments: Any, **keywords: Any) -> str:
    build_framework([])
    return maturin.build_editable(*arguments, **keywords)


def build_framework(rustc_options: list[str]) -> None:
    if sys.platform != "linux":
        return
    command = ["cargo", "rustc", "--release", "--package", "anymetal-framework"]
    command += ["--message-format", "json-render-diagnostics", "--", *rustc_options]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    *_, framework = (message for message in messages if message["reason"] == "compiler-artifact")
    LIBRARIES.mkdir(exist_ok=True)
    # A program may be running on the old file.
    (LIBRARIES / "libMetal.so").unlink(missing_ok=True)
    shutil.copy(framework["filenames"][0], LIBRARIES)
    for alias in ALIASES.split():
        (LIBRARIES / f"lib{alias}.so").write_text("INPUT(-lMetal)\n")
    # An sdist does not keep the modes of files.
    for tool in (SDK / "bin").iterdir():
        tool.chmod(0o755)


if __name__ == "__main__":
    build_framework(sys.argv[1:])
