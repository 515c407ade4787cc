"""Takes the measurements. In each round the libraries take turns at every job."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import launch, libraries, process
from .catalog import Job, Row
from .libraries import Library
from .results import OURS, Failure, Results, Sample, parse


@dataclass
class Runner:
    results: Results
    libraries: Sequence[Library]
    scratch: Path
    cpus: int
    seconds: float  # for each point
    patience_s: float
    programs: dict[tuple[str, str], Path] = field(default_factory=dict)
    abandoned: set[tuple[Row, str]] = field(default_factory=set)

    def _contenders(self, row: Row) -> list[Library]:
        chosen = (lib for lib in self.libraries if row.series.compared or lib.name == OURS)
        return [lib for lib in chosen if launch.can_run(lib, row.job)]

    def build(self) -> None:
        for row in self.results.rows:
            for library in self._contenders(row):
                key = library.name, row.job.program
                if key not in self.programs:
                    directory = self.scratch / str(self.libraries.index(library))
                    self.programs[key] = libraries.build(library.flags, row.job.program, directory)

    def _launch(self, library: Library, job: Job, rows: Sequence[Row]) -> None:
        command, env = launch.prepare(library, job, self.cpus, os.environ)
        seconds = self.seconds * job.stretch
        arguments = {"sweep": [job.threads, seconds], "match": [seconds]}
        command.append(str(self.programs[library.name, job.program]))
        command += map(str, arguments.get(job.program, []))
        command += dict.fromkeys(row.point for row in rows)
        lines = self.scratch / "lines"
        lines.write_bytes(bytes(4096))
        # Workers that share a CPU have no distance.
        distance = {"BENCH_LINES": str(lines)} if self.cpus > 1 else {}
        outcome = process.run(command, env | distance, self.patience_s)

        samples = parse(outcome.output)
        if job.program == "empty" and not outcome.problem:
            samples = {rows[0].point: [Sample(outcome.seconds)]}
        missing = [row for row in rows if row.point not in samples]
        for row in rows:
            for sample in samples.get(row.point, []):
                self.results.add(row, library.name, sample)
        if not missing and not outcome.problem:
            return

        # Later rounds go on without the point that failed or, if nothing worked, without the job.
        culprit = missing[0] if missing else rows[-1]
        for row in missing:
            hopeless = row.point == culprit.point or not samples
            if hopeless and (row, library.name) not in self.results.samples:
                self.abandoned.add((row, library.name))
        failure = Failure(library.name, culprit.name, outcome.problem or "it printed no result")
        self.results.failures.append(failure)
        print(
            f"bench: {failure.library} failed at {failure.row}: {failure.problem}", file=sys.stderr
        )

    def run_round(self, number: int) -> None:
        jobs: dict[Job, list[Row]] = {}
        for row in self.results.rows:
            if row.series.compared or number == 0:
                jobs.setdefault(row.job, []).append(row)
        for job, rows in jobs.items():
            print(f"bench: round {number + 1}: {rows[0].name} ({len(rows)})", file=sys.stderr)
            contenders = self._contenders(rows[0])
            # No library always comes first, or always after the same one's clean-up.
            first = number % len(contenders)
            for library in contenders[first:] + contenders[:first]:
                wanted = [row for row in rows if (row, library.name) not in self.abandoned]
                if wanted:
                    self._launch(library, job, wanted)
