"""Cargo's `RUSTC_WRAPPER`: compiles crates that bind Apple's frameworks, for Linux.

Rust refuses `#[link(kind = "framework")]` on Linux, so a crate that has one is compiled from a
shadow of its folders. There those files are edited, and everything else is a link to the original.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from . import LIB, LINK_OPTIONS, become

# These choose their Objective-C runtime by the target, and ours has Apple's interface.
_RUNTIME_CRATES = {"objc2", "block2", "objc2_metal"}
_AS_ON_A_MAC = [
    *("--cfg", 'target_vendor="apple"', "--cfg", 'target_os="macos"'),
    *("--allow", "explicit_builtin_cfgs_in_flags"),
]
_FRAMEWORK = re.compile(rb'(\blink\s*\([^()]*\bkind\s*=\s*)"framework"')


def main(arguments: list[str]) -> int:
    command = [re.sub(r"^(-l)?framework=", r"\1", word) for word in arguments]
    root = next((word for word in command[1:] if word.endswith(".rs")), None)
    crate = _value_of("--crate-name", command) or ""
    if root is None or crate.startswith("build_script_"):
        become(command)
    command += ["-L", f"native={LIB}", *(f"-Clink-arg={option}" for option in LINK_OPTIONS)]
    if crate in _RUNTIME_CRATES:
        command += _AS_ON_A_MAC
    edited = dict(_edited_files(Path(root).absolute().parent))
    if not edited:
        become(command)
    with tempfile.TemporaryDirectory(prefix="anymetal-") as shadow:
        _write_shadow(Path(shadow), edited)
        command[command.index(root)] = shadow + str(Path(root).absolute())
        # Cargo passes its job server as open files.
        status = subprocess.call([*command, f"--remap-path-prefix={shadow}/=/"], close_fds=False)
        _list_real_dependencies(command, crate, shadow)
    return status


def _edited_files(sources: Path) -> Iterator[tuple[Path, bytes]]:
    for folder, subfolders, names in os.walk(sources):
        if "CACHEDIR.TAG" in names:  # It is Cargo's own output.
            subfolders.clear()
        for path in (Path(folder, name) for name in names if name.endswith(".rs")):
            if path.is_file() and b'"framework"' in (text := path.read_bytes()):
                edited, count = _FRAMEWORK.subn(rb'\1"dylib"', text)
                if count:
                    yield path, edited


def _write_shadow(shadow: Path, edited: dict[Path, bytes]) -> None:
    """Mirrors every folder up to the root, so that relative paths in the sources still hold."""
    folders = {folder for path in edited for folder in path.parents}
    for folder in sorted(folders):
        mirror = shadow / folder.relative_to(folder.anchor)
        mirror.mkdir(exist_ok=True)
        for entry in folder.iterdir() if os.access(folder, os.R_OK) else []:
            if entry not in edited and entry not in folders:
                (mirror / entry.name).symlink_to(entry)
    for path, text in edited.items():
        (shadow / path.relative_to(path.anchor)).write_bytes(text)


def _list_real_dependencies(command: list[str], crate: str, shadow: str) -> None:
    """Cargo must watch the real sources, or it would compile the crate again every time."""
    prefix = "extra-filename="
    suffix = next((word.removeprefix(prefix) for word in command if word.startswith(prefix)), "")
    listing = Path(_value_of("--out-dir", command) or ".", f"{crate}{suffix}.d")
    if listing.exists():
        escaped = os.fsencode(shadow.replace(" ", "\\ "))
        listing.write_bytes(listing.read_bytes().replace(escaped, b""))


def _value_of(option: str, command: list[str]) -> str | None:
    return next((value for name, value in pairwise(command) if name == option), None)
