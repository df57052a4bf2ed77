"""Prints a section as a table, row by row."""

from collections.abc import Iterable, Sequence

from .results import Remark, Row, Section, Timing


def show(section: Section, findings: Iterable[Row | Remark]) -> None:
    """Adds the findings to `section`, and prints each as it arrives."""
    for finding in findings:
        if not section.rows and not section.remarks:
            print(f"\n{section.part} on {section.device}: {section.hardware}")
        if isinstance(finding, Remark):
            section.remarks.append(finding)
            print("FAULT: " * finding.is_fault + finding.text, flush=True)
            continue
        if not section.rows:
            print(_header(list(finding.timings)))
        section.rows.append(finding)
        print(_row(finding), flush=True)


def _header(names: Sequence[str]) -> str:
    return _line("ms", [f"{name} " for name in names] + ["speed "] * (len(names) > 1))


def _row(row: Row) -> str:
    cells = [_cell(timing) for timing in row.timings.values()]
    return _line(row.name, cells + ([f"{row.speed:.2f}x"] if row.speed else []))


def _cell(timing: Timing | None) -> str:
    if timing is None:
        return "WRONG "
    return f"{timing.seconds * 1e3:#.4g}{'*' if timing.milder_math else ' '}"


def _line(label: str, cells: Sequence[str]) -> str:
    return (f"{label:<15}" + "".join(f"{cell:>11}" for cell in cells)).rstrip()
