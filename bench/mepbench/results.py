"""The samples of a run, what follows from them, and their form as JSON."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from .catalog import Row

FORMAT_VERSION = 1
OURS = "MEP"


@dataclass(frozen=True)
class Sample:
    value: float
    cut_short: bool = False
    distance_ns: float = 0  # between two workers: 0 if not measured, and -1 if it changed


@dataclass(frozen=True)
class Failure:
    library: str
    row: str
    problem: str


@dataclass(frozen=True)
class Comparison:
    """The libraries' figures for one row at one distance."""

    distance_ns: float | None  # None if there was no distance at which all of them were seen
    figures: Mapping[str, Sample]
    more_is_better: bool

    def ratio(self) -> tuple[float, str] | None:
        """How many times better MEP is than the best peer, and which that is."""
        values = {name: figure.value for name, figure in self.figures.items()}
        ours, more = values.pop(OURS, None), self.more_is_better
        if ours is None or not values:
            return None
        peer = (max if more else min)(values, key=values.__getitem__)
        above, below = (ours, values[peer]) if more else (values[peer], ours)
        return (above / below if below else math.inf if above else 1.0), peer


def parse(output: str) -> dict[str, list[Sample]]:
    """By point. Libraries print things of their own among the results."""
    samples: dict[str, list[Sample]] = {}
    # A last line without its end may have lost digits.
    for line in output.split("\n")[:-1]:
        try:
            match line.split():
                case ["result", point, text, "at", distance]:
                    sample = Sample(float(text), False, float(distance))
                case ["result", point, text, *marks] if marks in ([], ["cut"]):
                    sample = Sample(float(text), bool(marks))
                case _:
                    continue
        except ValueError:
            continue
        samples.setdefault(point, []).append(sample)
    return samples


def _is_like(one: float, other: float, factor: float = 1.4) -> bool:
    return one / factor <= other <= one * factor


def _centres(distances: Sequence[float]) -> Iterator[float]:
    """Of the clusters, the largest first."""
    while distances:
        centre = max(distances, key=lambda ns: sum(_is_like(ns, other) for other in distances))
        yield centre
        distances = [ns for ns in distances if not _is_like(centre, ns, 2)]


@dataclass
class Results:
    rows: Sequence[Row]
    versions: Mapping[str, str]  # by library, MEP first
    setting: Mapping[str, str]  # the hardware and the method
    samples: dict[tuple[Row, str], list[Sample]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)

    @property
    def peers(self) -> list[str]:
        return [name for name in self.versions if name != OURS]

    def add(self, row: Row, library: str, printed: Sample) -> None:
        sample = replace(printed, value=row.series.unit.convert(printed.value, row.work))
        self.samples.setdefault((row, library), []).append(sample)

    def comparisons(self, row: Row) -> list[Comparison]:
        """One for each distance at which all libraries were seen, nearest first. Noise only ever
        slows a batch, so a figure is the better quartile."""
        more = row.series.unit.more_is_better
        ranked = {
            name: sorted(self.samples[row, name], key=lambda s: s.value, reverse=more)
            for name in self.versions
            if (row, name) in self.samples
        }

        def compare(ns: float | None, groups: Mapping[str, list[Sample]]) -> Comparison:
            return Comparison(ns, {n: group[len(group) // 4] for n, group in groups.items()}, more)

        found = []
        distances = [
            s.distance_ns for group in ranked.values() for s in group if s.distance_ns >= 0
        ]
        for ns in sorted(_centres(distances)):
            like = {
                n: [s for s in group if _is_like(ns, s.distance_ns)] for n, group in ranked.items()
            }
            # A distance that only a batch or two claim may be a disturbed measurement.
            if all(len(like[name]) >= min(3, len(ranked[name])) for name in ranked):
                found.append(compare(ns, like))
        return found or [compare(None, ranked)]

    def figure(self, row: Row, library: str) -> Sample | None:
        """At the nearest distance."""
        return self.comparisons(row)[0].figures.get(library)

    def ratio(self, row: Row) -> tuple[float, str] | None:
        """The least at any distance."""
        return min(filter(None, (line.ratio() for line in self.comparisons(row))), default=None)

    def to_json(self) -> str:
        rows = [
            {
                "name": row.name,
                "unit": row.series.unit.name,
                "more_is_better": row.series.unit.more_is_better,
                "case": row.case,
                "size": row.size,
                "job": asdict(row.job),
                "samples": {
                    name: [asdict(sample) for sample in self.samples[row, name]]
                    for name in self.versions
                    if (row, name) in self.samples
                },
            }
            for row in self.rows
        ]
        document = {
            "format": FORMAT_VERSION,
            "setting": dict(self.setting),
            "libraries": dict(self.versions),
            "rows": rows,
            "failures": [asdict(failure) for failure in self.failures],
        }
        return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
