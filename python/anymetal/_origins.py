"""Finds where a kernel's source was written, in the files of the program that compiles it.

The source may be a string in a Python file, the contents of a `.metal` file, or pieces of several
that were joined or formatted. Nothing records that, so its lines are looked for.
"""

import functools
import inspect
import itertools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Place(NamedTuple):
    file: str
    line: int
    shift: int = 0
    """How far to the right the file has the line's text, as when the string was dedented."""


Callers = tuple[Place, ...]

_NOT_AUTHORS = {"anymetal", "pytest_anymetal", "_pytest", "pluggy", *sys.stdlib_module_names}
_SOURCE_SUFFIXES = (".metal", ".msl", ".h")
# These bound a search, whatever folder the program is in.
_MAX_CALLERS = 8
_MAX_FOLDERS = 40
_MAX_FILES = 300
_MAX_FILE_BYTES = 2 << 20
_MAX_REPEATS = 32
# Shorter lines, and shorter runs of lines, are common to many kernels.
_MIN_LINE = 8
_MIN_RUN = 60

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_QUOTES = re.compile(r"""^\s*[rf]{0,2}["']|(\\n)?["'],?\s*$""")
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[sdfr]|\$\w+")
_COMMENT_MARK = re.compile(r"//|/\*|\*/")


def callers() -> Callers:
    """The innermost lines of the user's program that led here."""
    found: list[Place] = []
    frame = inspect.currentframe()
    while frame and len(found) < _MAX_CALLERS:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _NOT_AUTHORS and not frame.f_code.co_filename.startswith("<"):
            found.append(Place(frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return tuple(found)


def lines_of(text: str) -> list[str]:
    """As the compiler counts them, which `splitlines` does not."""
    return _LINE_BREAK.split(text)


def locate(source: str, callers: Callers) -> list[Place | None]:
    """The place of each line of `source`, or None for one that was not found."""
    lines = lines_of(source)
    calls: dict[str, list[int]] = {}
    for caller in callers:
        calls.setdefault(os.path.abspath(caller.file), []).append(caller.line)
    paths = list(calls)
    for file in _read_all(paths):
        if places := _find_literal(lines, file, calls[file.path]):
            return places
    files = list(_read_all([*paths, *_neighbours(paths[:2])]))
    return _find_runs(lines, files, calls)


def with_line_directives(source: str, callers: Callers, name: str) -> str:
    """`source`, marked so that messages give each line's place, or else its number in `name`."""
    if re.search(r"(?m)^\s*#\s*line\b", source):
        return f'#line 1 "{name}"\n{source}'
    marked: list[str] = []
    expected, in_comment, is_continued = None, False, False
    for number, (line, place) in enumerate(
        zip(lines_of(source), locate(source, callers), strict=True), 1
    ):
        file, at, shift = place or Place(name, number)
        if not (in_comment or is_continued):
            if expected != (file, at):
                escaped = re.sub(r'["\\]', r"\\\g<0>", _LINE_BREAK.sub(" ", file))
                marked.append(f'#line {at} "{escaped}"')
                expected = file, at
            line = " " * shift + line
        marked.append(line)
        # A directive has no effect in a branch that the preprocessor skips.
        ends_branch = re.match(r"\s*#\s*(el|endif)", line)
        expected = None if ends_branch or not expected else (expected[0], expected[1] + 1)
        in_comment, is_continued = _ends_in_comment(line, in_comment), line.rstrip().endswith("\\")
    return "\n".join(marked)


def _ends_in_comment(line: str, in_comment: bool) -> bool:
    for mark in _COMMENT_MARK.findall(line):
        if mark == "//" and not in_comment:
            break
        if mark != "//":
            in_comment = mark == "/*"
    return in_comment


def _key(line: str) -> str:
    """What a line has in common with its spelling in a literal or a format string."""
    return _QUOTES.sub("", line).strip().replace("{{", "{").replace("}}", "}")


class _File:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = lines_of(text)

    @functools.cached_property
    def keys(self) -> list[str]:
        return [_key(line) for line in self.lines]

    @functools.cached_property
    def rows_by_key(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, key in enumerate(self.keys):
            rows.setdefault(key, []).append(row)
        return rows

    def place(self, row: int, line: str) -> Place:
        indentation = len(line) - len(line.lstrip())
        start = self.lines[row].find(line.strip()) if line.strip() else 0
        return Place(self.path, row + 1, max(0, start - indentation))


def _read_all(paths: Sequence[str]) -> Iterator[_File]:
    for path in itertools.islice(dict.fromkeys(paths), _MAX_FILES):
        try:
            if os.path.isfile(path) and (status := os.stat(path)).st_size <= _MAX_FILE_BYTES:
                yield _read(path, (status.st_mtime_ns, status.st_size))
        except OSError:
            continue


@functools.lru_cache(_MAX_FILES)
def _read(path: str, version: object) -> _File:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return _File(path, file.read())


def _neighbours(paths: Sequence[str]) -> Iterator[str]:
    """The kernel files and the imported modules that are in or below these files' folders."""
    for folder in dict.fromkeys(map(os.path.dirname, paths)):
        for parent, children, names in itertools.islice(os.walk(folder), _MAX_FOLDERS):
            children[:] = sorted(name for name in children if not name.startswith((".", "__")))
            sources = (name for name in sorted(names) if name.endswith(_SOURCE_SUFFIXES))
            yield from (os.path.join(parent, name) for name in sources)
        for module in list(sys.modules.values()):
            # Asking a lazy module for an attribute would import it.
            path = inspect.getattr_static(module, "__file__", None)
            is_below = isinstance(path, str) and path.startswith(folder + os.sep)
            if is_below and path.endswith(".py") and "site-packages" not in path[len(folder) :]:
                yield path


def _find_literal(lines: list[str], file: _File, calls: list[int]) -> list[Place | None] | None:
    """The source as one string literal. Of several, it is the nearest to the line of a call."""
    text, rows = "\n".join(lines), []
    start, row, counted = file.text.find(text) if text.strip() else -1, 0, 0
    while start >= 0:
        before, after = file.text[max(0, start - 3) : start], file.text[start + len(text) :][:1]
        if before.removesuffix("\\\n").endswith(("'", '"')) and after in ("'", '"'):
            row, counted = row + file.text.count("\n", counted, start), start
            rows.append(row)
        start = file.text.find(text, start + len(text))
    if not rows:
        return None
    first = min(rows, key=lambda row: _distance(row, row + len(lines), calls))
    return [file.place(first + offset, line) for offset, line in enumerate(lines)]


def _distance(first_row: int, last_line: int, calls: list[int]) -> int:
    return min((max(first_row + 1 - line, line - last_line, 0) for line in calls), default=0)


def _find_runs(
    lines: list[str], files: list[_File], calls: dict[str, list[int]]
) -> list[Place | None]:
    """Places each run of lines where a file has the longest one like it."""
    keys = [_key(line) for line in lines]
    total = sum(map(len, keys))
    places: list[Place | None] = [None] * len(lines)
    for seed, key in enumerate(keys):
        if places[seed] or len(key) < _MIN_LINE:
            continue
        best = None
        for file in files:
            for row in file.rows_by_key.get(key, [])[:_MAX_REPEATS]:
                offset = row - seed
                first = _extend(keys, places, file.keys, seed, offset, -1)
                run = range(first, _extend(keys, places, file.keys, seed, offset, 1) + 1)
                length = sum(len(keys[i]) for i in run if _fits(keys[i], file.keys[i + offset]))
                distance = _distance(first + offset, run.stop + offset, calls.get(file.path, []))
                rank = length, file.path in calls, -distance
                if best is None or rank > best[0]:
                    best = rank, file, run, offset
        if best and best[0][0] >= min(_MIN_RUN, total):
            _, file, run, offset = best
            for index in run:
                places[index] = file.place(index + offset, lines[index])
    # A few lines in common are no sign that the source is there.
    found = sum(len(key) for key, place in zip(keys, places, strict=True) if place)
    return places if 2 * found >= total else [None] * len(lines)


def _extend(
    keys: list[str], places: list[Place | None], written: list[str], at: int, offset: int, step: int
) -> int:
    """The last line of a run in one direction. It passes over two lines in a row that differ."""
    last = index = at
    while abs((index := index + step) - last) <= 3:
        if not (0 <= index < len(keys) and 0 <= index + offset < len(written)) or places[index]:
            break
        is_evidence = len(keys[index]) >= _MIN_LINE or abs(index - last) == 1
        if is_evidence and _fits(keys[index], written[index + offset]):
            last = index
    return last


def _fits(key: str, written: str) -> bool:
    """Whether a line may be what formatting made of a written one, or its part between quotes."""
    if key == written or (len(key) >= _MIN_LINE and key in written):
        return True
    parts = _PLACEHOLDER.split(written)
    if len(parts) == 1 or len("".join(parts)) < _MIN_LINE // 2 or not key.startswith(parts[0]):
        return False
    position = 0
    for part in parts:
        if (position := key.find(part, position)) < 0:
            return False
        position += len(part)
    return True
