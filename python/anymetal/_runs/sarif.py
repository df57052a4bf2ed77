"""Writes findings in SARIF 2.1.0, which CI systems show on the source line."""

import json
import os
import urllib.parse
from pathlib import Path
from typing import Any

from .._native import __version__
from .findings import Finding, Message

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
_DESCRIPTIONS = {
    "compile-error": "A kernel's source was refused",
    "compile-warning": "A kernel's source compiles, but is probably wrong",
    "kernel-error": "A kernel went wrong while it ran",
}


def write(path: Path, findings: list[Finding], root: Path) -> None:
    """The files that are below `root` are named relative to it."""
    rules = [_rule(name) for name in sorted({finding.rule for finding in findings})]
    run = {
        "tool": {"driver": {"name": "anymetal", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, root) for finding in findings],
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    path.write_text(json.dumps(log, indent=2) + "\n", "ascii")


def _rule(name: str) -> dict[str, Any]:
    description = _DESCRIPTIONS.get(name, f"A kernel failed the check `{name}`")
    return {"id": name, "shortDescription": {"text": description}}


def _result(finding: Finding, root: Path) -> dict[str, Any]:
    # Not every viewer shows related locations, so the message has the notes too.
    text = "\n".join([finding.message.text, *(_note(note, root) for note in finding.notes)])
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _plain(text),
        "locations": [_location(finding.message, root)] if finding.message.file else [],
        "relatedLocations": [
            {"id": number, "message": _plain(note.text), **_location(note, root)}
            for number, note in enumerate(finding.notes, 1)
            if note.file
        ],
    }


def _note(note: Message, root: Path) -> str:
    place = f"{_shortest(note.file, root)}:{note.line}: " if note.file else ""
    return f"{place}note: {note.text}"


def _plain(text: str) -> dict[str, str]:
    """In SARIF, `{0}` is a placeholder and `[text](target)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _shortest(file: str, root: Path) -> Path:
    for path in Path(file), Path(file).resolve():
        if path.is_relative_to(root):
            return path.relative_to(root)
    return Path(file)


def _location(message: Message, root: Path) -> dict[str, Any]:
    path = _shortest(message.file or "", root)
    if path.is_absolute():
        artifact = {"uri": path.as_uri()}
    else:
        artifact = {"uri": urllib.parse.quote(os.fsencode(path)), "uriBaseId": _ROOT}
    region = {"startLine": message.line} | (
        {"startColumn": message.column} if message.column else {}
    )
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
