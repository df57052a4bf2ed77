"""Records kernel faults, compile errors and warnings as they arise, even those that are caught."""

import collections
import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import _origins
from .._errors import CompileError, CompileWarning, KernelError
from .._native import Device
from .._records import Diagnostic, Fault

FOLDER = "findings"
_UNNAMED_SOURCE = "<source>"


class Message(NamedTuple):
    text: str
    file: str | None = None
    """An absolute path."""
    line: int | None = None
    column: int | None = None


class Finding(NamedTuple):
    rule: str
    level: str
    message: Message
    notes: list[Message]

    @property
    def identity(self) -> tuple[object, ...]:
        """A fault is the same one whichever threads and elements its message names."""
        text, *place = self.message
        is_fault = not self.rule.startswith("compile-")
        return self.rule, *place, re.sub(r"-?\b\d+\b", "0", text) if is_fault else text


_folder: Path | None = None
_recorded: set[tuple[object, ...]] = set()
_recent_sources: collections.deque[tuple[str, _origins.Callers]] = collections.deque(maxlen=4096)


def record_in(run_folder: Path) -> None:
    global _folder
    if _folder is None:
        for kind in CompileError, CompileWarning, KernelError:
            kind.__init__ = _recording(kind.__init__)  # type: ignore[method-assign]
        for name in "compile", "_compile_with":
            setattr(Device, name, _remembering(getattr(Device, name)))
    _folder = run_folder / FOLDER
    _recorded.clear()


def read(run_folder: Path) -> list[Finding]:
    """Those of all processes, each once, in the order of their places."""
    found = []
    for path in run_folder.rglob(f"{FOLDER}/*.jsonl"):
        # A process that was killed may have left a last line unfinished.
        for line in path.read_text("ascii").split("\n")[:-1]:
            rule, level, message, notes = json.loads(line)
            found.append(Finding(rule, level, Message(*message), [Message(*n) for n in notes]))
    found.sort(key=lambda it: (it.message.file or "", it.message.line or 0, it.message.text))
    return list({finding.identity: finding for finding in found}.values())


def _remembering(compile: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(compile)
    def remembering(device: Device, source: str, *arguments: object, **options: object) -> Any:
        if isinstance(source, str):
            _recent_sources.appendleft((source, _origins.callers()))
        return compile(device, source, *arguments, **options)

    return remembering


def _recording(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def recording(report: Exception, *arguments: object, **keywords: object) -> None:
        initialize(report, *arguments, **keywords)
        # One that another process sent is rebuilt from its text alone, and was recorded there.
        if len(arguments) + len(keywords) > 1:
            for finding in _findings(report):
                _record(finding)

    return recording


def _record(finding: Finding) -> None:
    if _folder and finding.identity not in _recorded:
        _recorded.add(finding.identity)
        path = _folder / f"{os.getpid()}.jsonl"
        # This process may have outlived the run.
        with contextlib.suppress(FileNotFoundError), path.open("a", encoding="ascii") as file:
            file.write(json.dumps(finding) + "\n")


def _findings(report: Exception) -> Iterator[Finding]:
    text, level = str(report), "warning" if isinstance(report, Warning) else "error"
    groups: list[tuple[str, str, list[Any]]] = []
    for fault in getattr(report, "faults", []):
        groups.append((fault.check, level, [fault, *fault.notes]))
    for diagnostic in getattr(report, "diagnostics", []):
        if diagnostic.severity != "note":
            groups.append((f"compile-{diagnostic.severity}", diagnostic.severity, []))
        if groups:
            groups[-1][2].append(diagnostic)
    for rule, severity, parts in groups:
        yield _finding(rule, severity, [_message(part, text) for part in parts])
    if not groups:
        rule = "kernel-error" if isinstance(report, KernelError) else f"compile-{level}"
        yield _finding(rule, level, [Message(text)])


def _finding(rule: str, level: str, messages: list[Message]) -> Finding:
    """One that has no place in a file takes that of a note, or else that of the program's call."""
    first, *notes = messages
    callers = sorted(_origins.callers(), key=lambda call: "site-packages" in call.file)
    calls = (Message("", os.path.abspath(call.file), call.line) for call in callers)
    placed = next((each for each in [*messages, *calls] if each.file), first)
    return Finding(rule, level, placed._replace(text=first.text), notes)


def _message(part: Diagnostic | Fault, report: str) -> Message:
    if not part.file or not part.line:
        return Message(part.message)
    if os.path.isfile(part.file):
        return Message(part.message, os.path.abspath(part.file), part.line, part.column)
    if part.file == _UNNAMED_SOURCE and (place := _place_in_program(part.line, report)):
        column = part.column and part.column + place.shift
        return Message(part.message, place.file, place.line, column)
    return Message(f"{part.message} (line {part.line} of {part.file})")


def _place_in_program(line: int, report: str) -> _origins.Place | None:
    """A report does not say which source it is about, but quotes the line and names the kernel."""
    kernel = re.match(r"kernel `(\w+)`", report)
    sources: Iterable[tuple[str, _origins.Callers]] = list(_recent_sources)
    if kernel:
        name = re.compile(rf"\b{kernel[1]}\b")
        sources = sorted(sources, key=lambda each: not name.search(each[0]))
    for source, callers in sources:
        lines = _origins.lines_of(source)
        text = lines[line - 1].strip() if line <= len(lines) else ""
        if text and "".join(text.split()) in "".join(report.split()):
            return _origins.locate(source, callers)[line - 1]
    return None
