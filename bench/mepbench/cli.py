"""Measure MEP beside the other MPI libraries that are installed, and draw the results.

Peers are those that you name, and any on PATH, under $I_MPI_ROOT or from Debian's packages. None
is installed for you. All traffic stays on loopback. The output directory gets results.md,
results.json and the plots. The exit status is 1 if a run of MEP failed.
"""

import argparse
import math
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import BenchError, catalog, imb, libraries, machine, plot, table
from .libraries import Family, Installation, Library
from .results import OURS, Results
from .rounds import Runner

BUILD = libraries.SOURCES.parent / "build"


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _counts(text: str) -> list[int]:
    return sorted({_count(part) for part in text.split(",")})


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")


def _peer(text: str) -> tuple[str, Path]:
    name, _, prefix = text.partition("=")
    if not name or not prefix:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=PREFIX")
    return name, Path(prefix).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "patterns", nargs="*", metavar="PATTERN", help="rows to measure: shm, '*/rate', '*/8' (all)"
    )
    add("--list", action="store_true", help="show the rows and measure nothing")
    add("--prefix", type=Path, default=BUILD / "prefix", help="MEP's installation (build/prefix)")
    add("--out", type=Path, default=BUILD / "bench", metavar="DIR", help="(build/bench)")
    add("--peer", type=_peer, action="append", default=[], metavar="NAME=PREFIX", help="one peer")
    add("--peers", type=Path, metavar="DIR", help="a directory with a peer in each subdirectory")
    add("--no-search", action="store_true", help="look for no peer in the usual places")
    add("--rounds", type=_count, default=3, metavar="N", help="through all rows (3)")
    add("--seconds", type=_seconds, default=0.02, metavar="S", help="to time a row once (0.02)")
    add("--timeout", type=_seconds, default=60, metavar="S", help="to wait for a result (60)")
    add("--threads", type=_counts, metavar="N,...", help="streams in threads/* (up to the CPUs)")
    add("--imb", type=Path, metavar="FILE", help="run IMB-MPI1, IMB-NBC or IMB-RMA")
    add("--ranks", type=_count, default=2, metavar="N", help="for --imb (2)")
    return parser


def _gather(args: argparse.Namespace) -> list[Library]:
    if not args.prefix.exists():
        raise BenchError(f"{args.prefix} does not exist; run maint/setup, or give --prefix")
    found = libraries.installations_under(args.peers) if args.peers else []
    if not args.no_search:
        found += libraries.usual_installations(os.environ)

    chosen = [libraries.examine(Installation(args.prefix.resolve()), OURS)]
    if chosen[0].identity.family is not Family.MEP:
        raise BenchError(
            f"--prefix: {args.prefix} holds {chosen[0].identity.family.value}, not MEP"
        )
    for name, prefix in args.peer:
        if any(library.name == name for library in chosen):
            raise BenchError(f"--peer: the name {name} is taken")
        chosen.append(libraries.examine(Installation(prefix.resolve()), name))

    for installation in found:
        try:
            peer = libraries.examine(installation)
        except BenchError as error:
            print(f"bench: {error}; going on without it", file=sys.stderr)
            continue
        if peer.identity.family is Family.MEP or any(peer.file == lib.file for lib in chosen):
            continue
        names = peer.name, f"{peer.name} {peer.identity.version}", f"{peer.name} ({len(chosen)})"
        free = next(name for name in names if all(name != library.name for library in chosen))
        chosen.append(replace(peer, name=free))
    return chosen


def _write(results: Results, out: Path) -> None:
    (out / "results.json").write_text(results.to_json(), encoding="utf-8")
    (out / "results.md").write_text(table.render(results), encoding="utf-8")
    for series, rows in catalog.by_series(results.rows).items():
        if series.plotted:
            (out / table.plot_name(series)).write_text(plot.render(results, rows), encoding="utf-8")


def _run_imb(args: argparse.Namespace) -> int:
    text = imb.compare(
        _gather(args), args.imb.resolve(), args.patterns, args.ranks, args.rounds, args.timeout
    )
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "imb.md").write_text(text, encoding="utf-8")
    print(args.out / "imb.md")
    return 0


def _run(args: argparse.Namespace) -> int:
    cpus = len(os.sched_getaffinity(0))
    rows = catalog.select(catalog.all_rows(cpus, args.threads), args.patterns)
    if args.list:
        for series, members in catalog.by_series(rows).items():
            print(f"{series.name}/{{{','.join(row.label for row in members)}}}\n    {series.title}")
        return 0
    longest_s = 2 * args.seconds * max(row.job.stretch for row in rows)
    if args.timeout <= longest_s:
        raise BenchError(f"with these --seconds, --timeout must be above {longest_s:g}")

    chosen = _gather(args)
    args.out.mkdir(parents=True, exist_ok=True)
    versions = {lib.name: f"{lib.identity.family.value} {lib.identity.version}" for lib in chosen}
    for library in chosen:
        print(f"bench: {versions[library.name]} in {library.installation.prefix}", file=sys.stderr)
    setting = {"Date": time.strftime("%Y-%m-%d"), **machine.describe()}
    results = Results(rows, versions, setting)

    with tempfile.TemporaryDirectory(prefix="mep-bench-") as scratch:
        runner = Runner(results, chosen, Path(scratch), cpus, args.seconds, args.timeout)
        runner.build()
        for number in range(args.rounds):
            runner.run_round(number)
            # After each round, so that an interrupted run leaves what it has.
            setting["Method"] = (
                f"better quartile of the batches in {number + 1} rounds of about {args.seconds:g} s"
            )
            _write(results, args.out)
    print(args.out / "results.md")
    return int(any(failure.library == OURS for failure in results.failures))


def main(argv: Sequence[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    # Like an interrupt, this must end the job that is running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run_imb(args) if args.imb else _run(args)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("bench: interrupted", file=sys.stderr)
        return 130
