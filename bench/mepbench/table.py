"""The results as a Markdown page."""

from collections.abc import Iterable, Sequence

from .catalog import Row, Series, by_series
from .results import OURS, Comparison, Results, Sample

CUT_NOTE = (
    "† Too slow to finish. The time is that of the first matches, at full depth, which for a list "
    "is up to twice the mean."
)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".") if value else "0"


def plot_name(series: Series) -> str:
    return series.name.replace("/", "-") + ".svg"


def _table(head: Sequence[str], lines: Iterable[Sequence[str]], numeric: bool = True) -> list[str]:
    rule = ["---", *["--:" if numeric else "---"] * (len(head) - 1)]
    rows = [[cell.replace("|", "\\|") for cell in line] for line in (head, rule, *lines)]
    return [*(f"| {' | '.join(row)} |" for row in rows), ""]


def _cell(figure: Sample | None) -> str:
    return number(figure.value) + "†" * figure.cut_short if figure else "failed"


def _ratio(found: tuple[float, str] | None) -> str:
    if not found:
        return "-"
    return f"**{found[0]:.2f}**" if found[0] < 1 else f"{found[0]:.2f}"


def _label(row: Row, line: Comparison) -> str:
    if line.distance_ns is None:
        return f"{row.label}, at unlike distances" if line.figures else row.label
    return f"{row.label}, {line.distance_ns:.0f} ns apart" if line.distance_ns else row.label


def _series(results: Results, series: Series, rows: Sequence[Row]) -> list[str]:
    names, ratio = list(results.versions), ["ratio"] if results.peers else []
    cells = [
        [
            _label(row, line),
            *(_cell(line.figures.get(n)) for n in names),
            *(_ratio(line.ratio()) for _ in ratio),
        ]
        for row in rows
        for line in results.comparisons(row)
    ]
    lines = [f"## {series.title}", "", f"`{series.name}`, in {series.unit.name}", ""]
    lines += _table([series.axis, *names, *ratio], cells)
    if any("†" in cell for line in cells for cell in line):
        lines += [CUT_NOTE, ""]
    return lines + ([f"![{series.title}]({plot_name(series)})", ""] if series.plotted else [])


def _threads_against_processes(results: Results) -> list[str]:
    rows = {row.name: row for row in results.rows}
    lines = []
    for row in results.rows:
        kind, _, who = row.series.name.rpartition("-")
        base = rows.get(f"{kind}-processes/{row.label}")
        if base and who != "processes":
            pairs = ((results.figure(row, n), results.figure(base, n)) for n in results.versions)
            cells = (f"{a.value / b.value:.2f}" if a and b else "-" for a, b in pairs)
            lines.append([f"`{row.name}`", *cells])
    if not lines:
        return []
    note = (
        "Each library's rate with threads, over its own rate with as many processes. In a job of "
        "one rank, MPICH and MVAPICH send to self by a path that all threads share, so `self` "
        "overstates their contention."
    )
    return ["## Threads against processes", "", note, "", *_table(["", *results.versions], lines)]


def _costs(results: Results) -> list[str]:
    lines = [
        [
            f"{row.series.title} ({row.series.axis}: {row.label})",
            f"{_cell(results.figure(row, OURS))} {row.series.unit.name}",
        ]
        for row in results.rows
        if not row.series.compared
    ]
    return ["## MEP's memory", "", *_table(["", OURS], lines)] if lines else []


def _losses(results: Results) -> list[str]:
    ratios = [(found, row) for row in results.rows if (found := results.ratio(row))]
    if not ratios:
        return []
    lost = sorted((pair for pair in ratios if pair[0][0] < 1), key=lambda pair: pair[0])
    lines = [
        "## Rows that MEP loses",
        "",
        f"MEP loses {len(lost)} of {len(ratios)} rows. A ratio says how many times better MEP is "
        "than the best peer on that row at its worst distance, and is bold if it is below 1.",
        "",
    ]
    cells = [[f"`{row.name}`", found[1], _ratio(found)] for found, row in lost]
    return lines + (_table(["row", "best peer", "ratio"], cells) if lost else [])


def render(results: Results) -> str:
    lines = ["# Benchmark results", ""]
    lines += _table(["", ""], [*results.setting.items(), *results.versions.items()], numeric=False)
    lines += _losses(results)
    for series, rows in by_series(results.rows).items():
        if series.compared:
            lines += _series(results, series, rows)
    lines += _threads_against_processes(results) + _costs(results)
    if results.failures:
        failures = ([f.library, f"`{f.row}`", f.problem] for f in dict.fromkeys(results.failures))
        lines += [
            "## Failures",
            "",
            *_table(["library", "row", "problem"], failures, numeric=False),
        ]
    return "\n".join(lines)
