"""The samples of a run, what follows from them, and their form as JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from .catalog import Row

FORMAT_VERSION = 1
OURS = "MEP"


@dataclass(frozen=True)
class Sample:
    value: float
    cut_short: bool = False


@dataclass(frozen=True)
class Failure:
    library: str
    row: str
    problem: str


def parse(output: str) -> dict[str, Sample]:
    """By point. Libraries print things of their own among the results."""
    samples = {}
    # A last line without its end may have lost digits.
    for line in output.split("\n")[:-1]:
        match line.split():
            case ["result", point, text, *marks] if marks in ([], ["cut"]):
                try:
                    samples[point] = Sample(float(text), bool(marks))
                except ValueError:
                    continue
    return samples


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
        sample = Sample(row.series.unit.convert(printed.value, row.work), printed.cut_short)
        self.samples.setdefault((row, library), []).append(sample)

    def best(self, row: Row, library: str) -> Sample | None:
        """Noise only ever slows a run, so the best round is the nearest to the truth."""
        choose = max if row.series.unit.more_is_better else min
        return choose(self.samples.get((row, library), []), key=lambda s: s.value, default=None)

    def ratio(self, row: Row) -> tuple[float, str] | None:
        """How many times better MEP is than the best peer, and which that is."""
        ours = self.best(row, OURS)
        values = {name: best.value for name in self.peers if (best := self.best(row, name))}
        if not ours or not values:
            return None
        more = row.series.unit.more_is_better
        peer = (max if more else min)(values, key=values.__getitem__)
        above, below = (ours.value, values[peer]) if more else (values[peer], ours.value)
        return (above / below if below else math.inf if above else 1.0), peer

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
