"""A series as a self-contained SVG: every library by size, and below that MEP's ratio to the best.

On axes that span six decades a factor of two is hard to see, hence the second panel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .catalog import Row, size_label
from .results import OURS, Results

WIDTH, HEIGHT, LEFT, RIGHT = 820, 580, 78, 650
MAIN, LOWER = (385, 50), (525, 420)  # the bottom and top of each panel
# Okabe and Ito's colours, which the colour-blind can tell apart. MEP has the first.
COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000"]
DASHES = ["none", "7 3", "2 3", "9 3 2 3"]
# Where an empty message stands on the logarithmic axis.
ZERO_AT = 0.25

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    """Logarithmic, from `low` at the pixel `start` to `high` at `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)


def ticks(low: float, high: float, most: int) -> list[float]:
    """Round values that enclose both: 1, 2 and 5 of each decade or, if too many, decades."""
    decades = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    for steps in ((1, 2, 5), (1,)):
        values = [float(f"{step}e{decade}") for decade in decades for step in steps]
        first = max(i for i, value in enumerate(values) if value <= low)
        last = max(first + 1, min(i for i, value in enumerate(values) if value >= high))
        if last - first < most:
            break
    return values[first : last + 1]


def _text(x: float, y: float, text: str, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {extra}>{escape(text)}</text>'


def _rule(x1: float, y1: float, x2: float, y2: float, colour: str = "#e2e2e2") -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}"/>'


def _curve(points: Points, index: int) -> str:
    colour, dash = COLOURS[index % len(COLOURS)], DASHES[index % len(DASHES)]
    width, radius = (1.5, 2) if index else (2.6, 3)
    path = " ".join(f"{x},{y}" for x, y in points)
    dots = "".join(f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dash}"/><g fill="{colour}">{dots}</g>'
    )


def _panel(
    values: Sequence[float], edges: tuple[int, int], label: str, columns: Sequence[float]
) -> tuple[Axis, list[str]]:
    bottom, top = edges
    marks = ticks(min(values), max(values), (bottom - top) // 20)
    axis = Axis(marks[0], marks[-1], bottom, top)
    parts = [_rule(x, top, x, bottom) for x in columns]
    for mark in marks:
        parts.append(_rule(LEFT, axis(mark), RIGHT, axis(mark)))
        parts.append(_text(LEFT - 6, axis(mark) + 4, f"{mark:,.10g}", "end"))
    parts.append(_text(-(top + bottom) / 2, 16, label, extra='transform="rotate(-90)"'))
    return axis, parts


def render(results: Results, rows: Sequence[Row]) -> str:
    series = rows[0].series
    place = {row: row.size or ZERO_AT for row in rows}
    x = Axis(min(place.values()) / 1.3, max(place.values()) * 1.3, LEFT, RIGHT)
    sizes = [0, *(4**n for n in range(16))]
    sizes = [s for s in sizes if x.low < (s or ZERO_AT) < x.high] or [rows[0].size]
    columns = [x(size or ZERO_AT) for size in sizes]
    curves = {
        name: [(x(place[row]), best.value) for row in rows if (best := results.figure(row, name))]
        for name in results.versions
    }
    ratios = [(x(place[row]), found[0]) for row in rows if (found := results.ratio(row))]

    better = "higher" if series.unit.more_is_better else "lower"
    values = [value for curve in curves.values() for _, value in curve] or [1]
    y, parts = _panel(values, MAIN, f"{series.unit.name} ({better} is better)", columns)
    parts.append(_text((LEFT + RIGHT) / 2, 28, series.title, extra='font-size="16"'))
    # MEP comes last, to lie on top.
    for index, (name, curve) in reversed(list(enumerate(curves.items()))):
        level = MAIN[1] + 10 + 22 * index
        parts.append(_curve([(at, y(value)) for at, value in curve], index))
        parts.append(_curve([(RIGHT + 16, level), (RIGHT + 48, level)], index))
        parts.append(_text(RIGHT + 56, level + 4, name, "start"))

    if ratios:
        y, lower = _panel([0.5, 2, *(ratio for _, ratio in ratios)], LOWER, "ratio", columns)
        parts += [*lower, _rule(LEFT, y(1), RIGHT, y(1), "#333")]
        parts.append(_curve([(at, y(ratio)) for at, ratio in ratios], 0))
        parts.append(_text(RIGHT + 16, y(1) - 3, f"above 1, {OURS} beats", "start"))
        parts.append(_text(RIGHT + 16, y(1) + 12, "the best peer", "start"))
    bottom = (LOWER if ratios else MAIN)[0]
    parts += [_text(at, bottom + 18, size_label(s)) for at, s in zip(columns, sizes, strict=True)]
    parts.append(_text((LEFT + RIGHT) / 2, bottom + 42, "message size in bytes"))

    height = bottom + HEIGHT - LOWER[0]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#222">'
        f'<title>{escape(series.title)}</title><rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])
