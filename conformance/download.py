"""Fetches packages by name and version, with pip and cargo, and unpacks them.

Each function returns the path of what it made, and does nothing more if it is already there.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

FOLDER = Path(os.environ.get("ANYMETAL_CORPUS") or Path(__file__).parents[1] / ".cache" / "corpus")
"""Where packages are kept. ANYMETAL_CORPUS chooses another place."""

MACOS = "macosx_26_0_arm64"
"""The platform that matches every wheel for Apple silicon."""


def wheel(name: str, version: str, platform: str | None = None, python: str | None = None) -> Path:
    """A wheel from PyPI, without its dependencies. The folder can go on `sys.path`."""
    options = ["--only-binary", ":all:", *(["--platform", platform] if platform else [])]
    options += ["--python-version", python] if python else []
    return _unpacked(f"{name}-{version}", lambda scratch: _pip(name, version, scratch, options))


def sdist(name: str, version: str) -> Path:
    """A source distribution from PyPI. To read its metadata, pip runs its build back end."""
    return _unpacked(
        f"{name}-{version}-source",
        lambda scratch: _pip(name, version, scratch, ["--no-binary", name]),
    )


def installed(*requirements: str) -> Path:
    """A folder for `sys.path`, with these packages from PyPI and all that they depend on."""
    digest = hashlib.sha256(repr([sys.implementation.cache_tag, requirements]).encode()).hexdigest()

    def install(scratch: Path) -> Path:
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        subprocess.run([*command, "--target", scratch / "contents", *requirements], check=True)
        return scratch / "contents"

    return _made(f"installed-{digest[:12]}", install)


def crate(name: str, version: str) -> Path:
    """A crate from crates.io, without its dependencies."""
    return _unpacked(f"{name}-{version}-crate", lambda _: _cargo(name, version))


def generated(name: str, write: Callable[[Path], None]) -> Path:
    """A file that `write` makes, the first time. A run that is cut short leaves none."""
    path = FOLDER / name
    if not path.exists():
        write(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def _pip(name: str, version: str, scratch: Path, options: list[str]) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *options]
    subprocess.run(
        [*command, "--ignore-requires-python", "--dest", scratch, f"{name}=={version}"], check=True
    )
    [archive] = scratch.iterdir()
    return archive


def _cargo(name: str, version: str) -> Path:
    command = ["cargo", "info", "--quiet", "--registry", "crates-io", f"{name}@{version}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return next(home.glob(f"registry/cache/*/{name}-{version}.crate"))


def _unpacked(name: str, fetch: Callable[[Path], Path]) -> Path:
    def unpack(scratch: Path) -> Path:
        archive, contents = fetch(scratch), scratch / "contents"
        if archive.suffix == ".whl":
            shutil.unpack_archive(archive, contents, "zip")
        else:
            shutil.unpack_archive(archive, contents, "gztar", filter="data")
            [contents] = contents.iterdir()
        return contents

    return _made(name, unpack)


def _made(name: str, make: Callable[[Path], Path]) -> Path:
    """`make` fills a folder within the one that it is given."""
    folder = FOLDER / name
    if folder.exists():
        return folder
    print(f"Downloading {name}", file=sys.stderr)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        contents = make(Path(scratch))
        try:
            contents.rename(folder)
        except OSError:
            # Another process may have got there first.
            if not folder.exists():
                raise
    return folder
