"""Runs MEP's tests, or those that the patterns choose.

A name reads like a path, and a pattern is a glob on any run of its parts. A pattern that starts
with ! takes tests away.

  test/run unit model       test/run mpi/p2p/probe/shm      test/run 'gpu-*'
  test/run mpi/coll         test/run ucx '!load'            test/run --list system
"""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import bench, fuzz, guest, model, mpi, races, sharing, unit
from .schedule import Run
from .selection import quick_patterns, select
from .test import TOP, CannotRun, Trees

KINDS = [model, unit, fuzz, bench, sharing, races, mpi, guest]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", metavar="PATTERN")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--quick", action="store_true", help="only the part in test/quick.txt")
    parser.add_argument(
        "--guest", action="store_true", help="the programs under mpi/, on emulated RDMA devices"
    )
    trees = parser.add_mutually_exclusive_group()
    trees.add_argument(
        "--build", type=Path, metavar="DIR", help="the build tree, if not build/ in this checkout"
    )
    trees.add_argument(
        "--prefix", type=Path, metavar="DIR", help="only mpi and system, on this installation"
    )
    return parser.parse_intermixed_args()


def run_tests(options: argparse.Namespace, run: Run) -> int:
    kinds = [mpi, guest] if options.prefix else KINDS
    finders = [guest.find_every_program] if options.guest else [kind.find for kind in kinds]
    tests = [test for find in finders for test in find(run.trees)]
    chosen = select(tests, options.patterns)
    if options.quick:
        quick = {test.name for test in select(tests, quick_patterns())}
        chosen = [test for test in chosen if test.name in quick]
    if not chosen:
        raise CannotRun("the patterns leave no test")
    if options.list:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        run.trees.work.rmdir()
        print("\n".join(test.name for test in chosen))
        return 0

    installed = all(os.access(run.trees.prefix / "bin" / p, os.X_OK) for p in ("mpicc", "mpirun"))
    if not installed and any(test.name.startswith(("mpi/", "system/")) for test in chosen):
        raise CannotRun(
            f"{run.trees.prefix} has no mpicc and mpirun; run maint/setup, or use --prefix"
        )
    run.run_all(chosen)
    print(run.summary())
    return 1 if run.counts["FAIL"] else 0


def main() -> int:
    options = parse()
    if options.quick and options.prefix:
        print("test/run: --quick needs a build tree, and not --prefix", file=sys.stderr)
        return 2
    if options.quick and options.guest:
        print("test/run: --guest takes patterns, and not --quick", file=sys.stderr)
        return 2
    build = (options.build or TOP / "build").resolve()
    prefix = (options.prefix or build / "prefix").resolve()
    invocation = [sys.argv[0]]
    invocation += [f"--build={build}"] if options.build else []
    invocation += [f"--prefix={prefix}"] if options.prefix else []
    invocation += ["--guest"] if options.guest else []

    work = Path(tempfile.mkdtemp(prefix="tmp."))
    work.chmod(0o755)  # some tests start servers, or act as another user
    run = Run(Trees(build, prefix, work), invocation)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run_tests(options, run)
    except CannotRun as problem:
        print(f"test/run: {problem}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("test/run: interrupted", file=sys.stderr)
        return 130
    finally:
        guest.stop(run.trees)
        if not run.counts["FAIL"]:
            subprocess.call(["rm", "-rf", work])
