"""Runs IMB-RMA, or the collectives of IMB-MPI1 or IMB-NBC, on each library with MPICH's ABI."""

import os
import re
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import BenchError, launch, process
from .catalog import Job
from .libraries import Family, Library

COLLECTIVES = (
    *("Allgather", "Allgatherv", "Allreduce", "Alltoall", "Alltoallv", "Bcast", "Gather"),
    *("Gatherv", "Reduce", "Reduce_scatter", "Reduce_scatter_block", "Scatter", "Scatterv"),
    "Barrier",
)
# Those of IMB-NBC that wait at once. It has no Reduce_scatter_block.
NONBLOCKING = tuple(f"I{name.lower()}_pure" for name in COLLECTIVES if not name.endswith("_block"))
ONE_SIDED = (
    *("Unidir_put", "Bidir_put", "Unidir_get", "Bidir_get", "Put_local", "Put_all_local"),
    *("One_put_all", "All_put_all", "One_get_all", "All_get_all", "Exchange_put", "Exchange_get"),
    *("Accumulate", "Get_accumulate", "Fetch_and_op", "Compare_and_swap", "Truly_passive_put"),
)
BENCHMARKS = {"NBC": NONBLOCKING, "RMA": ONE_SIDED}
# The slowest rank's, the only one, or that beside a target that computes.
TIME_COLUMNS = ("t_max[usec]", "t[usec]", "t_ovrl[usec]")
# From 8 B to 4 MiB.
OPTIONS = ("-msglog", "3:22")

Times = dict[tuple[str, int], float]


def parse(output: str) -> Times:
    """Microseconds by benchmark and length. A barrier's length is 0."""
    times: Times = {}
    name = ""
    columns: list[str] = []
    for line in output.splitlines():
        if found := re.match(r"# Benchmarking (\w+)", line):
            name = found[1]
        elif re.match(r"#\s+MODE: AGGREGATE", line):
            name += ", aggregate"
        elif "#repetitions" in line:
            columns = line.split()
        elif columns and re.fullmatch(rf"(\s+[\d.]+){{{len(columns)}}}\s*", line):
            cells = dict(zip(columns, line.split(), strict=True))
            length = int(cells.get("#bytes", 0))
            if length or "barrier" in name.lower():
                times[name, length] = next(float(cells[c]) for c in TIME_COLUMNS if c in cells)
    return times


def _measure(library: Library, program: Path, name: str, ranks: int, timeout_s: float) -> Times:
    cpus = len(os.sched_getaffinity(0))
    command, env = launch.prepare(library, Job("imb", ranks), cpus, os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        # MVAPICH's library has another name. The preload wins over any run path in the program.
        Path(scratch, "libmpi.so.12").symlink_to(library.file)
        path = ":".join(filter(None, [scratch, env.get("LD_LIBRARY_PATH")]))
        swap = ["env", f"LD_PRELOAD={library.file}", f"LD_LIBRARY_PATH={path}"]
        arguments = ["-npmin", str(ranks), *OPTIONS, name]
        outcome = process.run([*command, *swap, str(program), *arguments], env, timeout_s)
    if outcome.problem:
        raise BenchError(f"{library.name}: {outcome.problem}")
    return parse(outcome.output)


def speedups(ours: Times, peers: Sequence[Times]) -> Times:
    """Of the cells that all have. IMB prints hundredths of a microsecond."""
    return {
        cell: min(peer[cell] for peer in peers) / max(us, 0.01)
        for cell, us in ours.items()
        if all(cell in peer for peer in peers)
    }


def render(ratios: Times) -> str:
    lines = ["| benchmark | geometric mean | least | at bytes |", "|---|---|---|---|"]
    for name in [*dict.fromkeys(name for name, _ in ratios), "all"]:
        cells = {cell: ratio for cell, ratio in ratios.items() if name in (cell[0], "all")}
        worst = min(cells, key=cells.__getitem__)
        mean = statistics.geometric_mean(cells.values())
        lines.append(f"| {name} | {mean:.2f} | {cells[worst]:.2f} | {worst[1]} |")
    return "\n".join(lines)


def compare(
    libraries: Sequence[Library],
    program: Path,
    names: Sequence[str],
    ranks: int,
    rounds: int,
    timeout_s: float,
) -> str:
    """MEP is the first library. Each cell is the best of the rounds, which alternate."""
    known = BENCHMARKS.get(program.name[-3:], COLLECTIVES)
    for name in names:
        if name.capitalize() not in known:
            raise BenchError(f"--imb has no {name}: use {', '.join(known)}")
    usable = [library for library in libraries if library.identity.family is not Family.OPEN_MPI]
    if len(usable) < 2:
        raise BenchError("--imb needs Intel MPI, MPICH or MVAPICH as a peer")
    best: list[Times] = [{} for _ in usable]
    for number in range(rounds):
        print(f"bench: round {number + 1} of {rounds}", file=sys.stderr)
        for name in names or known:
            turns = list(zip(usable, best, strict=True))
            first = number % len(turns)
            for library, times in turns[first:] + turns[:first]:
                for cell, time in _measure(library, program, name, ranks, timeout_s).items():
                    times[cell] = min(time, times.get(cell, time))
    if not (ratios := speedups(best[0], best[1:])):
        raise BenchError(f"{program} printed no times")
    cells = (
        f"| {name} | {length} | {' | '.join(f'{times[name, length]:g}' for times in best)} "
        f"| {ratio:.2f} |"
        for (name, length), ratio in ratios.items()
    )
    head = f"| benchmark | bytes | {' | '.join(library.name for library in usable)} | speed-up |"
    return "\n".join([render(ratios), "", head, "|---" * (len(usable) + 3) + "|", *cells, ""])
