"""Lays out a profile by source line, as text and as HTML."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from ._analysis import Analysis, LineProfile
from ._listing import short_path, visible

_COLUMNS = {
    "cost": "The line's share of a rough estimate of the work",
    "runs": "How often a SIMD-group ran the line",
    "active": "The share of a SIMD-group's lanes that took part",
    "device": "The bytes read from and written to device memory and textures",
    "coalesced": "The share of the 32-byte sectors asked for that were needed",
    "shared": "The bytes read from and written to threadgroup memory",
    "conflicts": "The extra passes through the banks of threadgroup memory",
    "line": "The line's number",
}

_STYLE = """<style>
.anymetal-profile { font: 13px/1.5 system-ui, sans-serif; overflow-x: auto; }
.anymetal-profile table { border-collapse: collapse; table-layout: auto; margin: 0; }
.anymetal-profile tbody tr, .anymetal-profile tbody tr:nth-child(n) { background: none; }
.anymetal-profile td, .anymetal-profile th { padding: 0 .6em; text-align: right; white-space: pre; }
.anymetal-profile thead th { border-bottom: 1px solid #8888; }
.anymetal-profile td { font-family: ui-monospace, monospace; }
.anymetal-profile td:last-child, .anymetal-profile th:last-child { text-align: left; }
.anymetal-profile td code { font: inherit; white-space: pre; background: none; padding: 0; }
.anymetal-profile .poor { color: #d42a2a; font-weight: bold; }
</style>"""


class _Cell(NamedTuple):
    text: str
    is_poor: bool = False


class _Row(NamedTuple):
    """A line of source, or a heading if it has no cells."""

    text: str
    cells: tuple[_Cell, ...] = ()
    heat: float = 0


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1000:
            return f"{count:.3g} {unit}" if count else ""
        count /= 1024
    return f"{count:.3g} GiB"


def _cells(line: LineProfile, total: int) -> list[_Cell]:
    if not line.runs:
        return [_Cell("")] * (len(_COLUMNS) - 1)
    coalescing = line.coalescing
    return [
        _Cell(f"{line.cost / total:.0%}"),
        _Cell(f"{line.runs:,}"),
        _Cell(f"{line.active_lanes:.0%}", line.active_lanes <= 0.5),
        _Cell(_size(line.bytes_read + line.bytes_written)),
        _Cell("") if coalescing is None else _Cell(f"{coalescing:.0%}", coalescing <= 0.5),
        _Cell(_size(line.threadgroup_bytes)),
        _Cell(
            f"{line.bank_conflicts:,}" if line.bank_passes else "",
            2 * line.bank_conflicts >= line.bank_passes > 0,
        ),
    ]


def _rows(analysis: Analysis) -> Iterator[_Row]:
    total, most = sum(line.cost for line in analysis.lines) or 1, analysis.hottest.cost or 1
    previous = None
    for line in analysis.lines:
        if previous is None or previous.file != line.file:
            yield _Row(f"{short_path(line.file)}:")
        elif previous.line + 1 != line.line:
            yield _Row("...")
        cells = (*_cells(line, total), _Cell(str(line.line)))
        yield _Row(visible(line.text), cells, line.cost / most)
        previous = line


def _summary(analysis: Analysis) -> str:
    def total(field: str) -> int:
        return sum(getattr(line, field) for line in analysis.lines)

    return (
        f"kernel `{visible(analysis.kernel)}`: {total('operations'):,} operations, "
        f"{total('sectors'):,} sectors where {total('fewest_sectors'):,} would do, "
        f"{total('bank_conflicts'):,} bank conflicts"
    )


def text(analysis: Analysis) -> str:
    """A poor figure has a `!` after it."""
    rows = [_Row("", tuple(map(_Cell, _COLUMNS))), *_rows(analysis)]
    columns = zip(*(row.cells for row in rows if row.cells), strict=True)
    widths = [max(len(cell.text) for cell in column) for column in columns]
    lines = [_summary(analysis)]
    for row in rows:
        pairs = zip(row.cells, widths, strict=False)
        cells = [f"{cell.text:>{width}}{'!' if cell.is_poor else ' '}" for cell, width in pairs]
        lines.append(f"{' '.join(cells)}| {row.text}".rstrip() if cells else row.text)
    return "\n".join(lines + ([f"error: {visible(analysis.error)}"] if analysis.error else []))


def _html_row(row: _Row) -> str:
    if not row.cells:
        return f'<tr><th colspan="{len(_COLUMNS) + 1}">{escape(row.text)}</th></tr>'
    tags = {True: '<td class="poor">', False: "<td>"}
    cells = "".join(f"{tags[cell.is_poor]}{cell.text}</td>" for cell in row.cells)
    heat = f"background: rgba(255, 140, 0, {0.6 * row.heat:.2f})"
    # Notebooks typeset what stands between dollar signs, except in `code`.
    return f'<tr>{cells}<td style="{heat}"><code>{escape(row.text)}</code></td></tr>'


def fragment(analysis: Analysis) -> str:
    headings = "".join(f'<th title="{escape(it)}">{name}</th>' for name, it in _COLUMNS.items())
    rows = "\n".join(map(_html_row, _rows(analysis)))
    error = f'<p class="poor">{escape(analysis.error)}</p>' if analysis.error else ""
    return (
        f'<div class="anymetal-profile">{_STYLE}<p>{escape(_summary(analysis))}</p>\n'
        f"<table><thead><tr>{headings}<th>source</th></tr></thead>\n"
        f"<tbody>\n{rows}\n</tbody></table>{error}</div>"
    )


def page(analysis: Analysis) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>{escape(analysis.kernel)}</title>\n{fragment(analysis)}\n</html>\n"
    )
