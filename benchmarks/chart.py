"""Draws the manual's table of kernels as its chart: python -m benchmarks.chart"""

import math
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHART = PAGE.with_name("speed.svg")

TITLES = ("cpu, beside the faster OpenCL runtime", "cuda, beside CUDA C")
TICKS = (0.5, 1, 2, 4, 8, 16)
NAMES_WIDTH, PANEL_WIDTH, TOP, ROW_HEIGHT, DOUBLING = 110, 340, 50, 18, 55
FASTER, SLOWER = "#2b7bba", "#d9662b"


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def _panel(left: int, title: str, speeds: list[float]) -> list[str]:
    def place(speed: float) -> float:
        return left + 20 + DOUBLING * math.log2(speed / TICKS[0])

    parts = [_text(left, 18, title)]
    for tick in TICKS:
        line = f"M{place(tick):.0f} {TOP - 4}v{len(speeds) * ROW_HEIGHT + 4}"
        parts.append(f'<path d="{line}" stroke="{"#444" if tick == 1 else "#ddd"}"/>')
        parts.append(_text(place(tick), TOP - 9, f"{tick}&#215;", "middle"))
    for row, speed in enumerate(speeds):
        start, end = sorted([place(1), place(speed)])
        parts.append(
            f'<rect x="{start:.0f}" y="{TOP + row * ROW_HEIGHT}" width="{end - start + 1:.0f}" '
            f'height="12" fill="{FASTER if speed >= 1 else SLOWER}"/>'
        )
    return parts


def draw(page: str) -> str:
    rows = re.findall(r"^\| `(\w+)` \| ([\d.]+) \| ([\d.]+) \|", page, re.MULTILINE)
    names, *columns = zip(*rows, strict=True)
    width, height = NAMES_WIDTH + len(TITLES) * PANEL_WIDTH, TOP + len(names) * ROW_HEIGHT + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for row, name in enumerate(names):
        parts.append(_text(NAMES_WIDTH - 4, TOP + row * ROW_HEIGHT + 10, name, "end"))
    for panel, (title, column) in enumerate(zip(TITLES, columns, strict=True)):
        parts += _panel(NAMES_WIDTH + panel * PANEL_WIDTH, title, list(map(float, column)))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
