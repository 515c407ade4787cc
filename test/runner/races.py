"""races/SUBJECT/NAME/CONFIGURATION: MPI programs on a library under ThreadSanitizer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .configurations import CONFIGURATIONS, LOOPBACK, settings_in
from .mpi import Program
from .process import ENVIRONMENT, Command, read
from .test import TESTS, Result, Test, Trees, judge, sanitizer_launcher

CANARY = "test/races/canary-test"
# MPICH's own atomic operations are not instrumented. They alone order what another thread does for
# MPI_Comm_idup, so no program here has that.
PROGRAMS = {
    "threads/threads-posix": "shm-auto split ofi",
    "threads/threads-sharing": "shm shm-auto",
    "threads/threads-tags": "shm ofi",
    "threads/threads-objects": "shm",
    "threads/threads-requests": "shm",
    "threads/threads-attributes": "shm",
    "threads/threads-handlers": "shm",
    "coll/outstanding": "shm mixed",
    "datatype/late-callbacks": "shm",
    "p2p/sizes": "shm",
    "comm/free-while-waiting": "shm",
    "p2p/sender-leaves": "shm ofi",
    "rma/one-sided": "shm mixed",
}


def run(program: Program, target: str, chosen: str, directory: Path, log: Path) -> list[Result]:
    build = program.trees.build
    settings = LOOPBACK | settings_in(f"{CONFIGURATIONS[chosen]} {program.fields.get('env', '')}")
    settings["TSAN_OPTIONS"] = f"halt_on_error=1 {ENVIRONMENT.get('TSAN_OPTIONS', '')}".strip()
    mpiexec = build / "mpich/build/src/pm/hydra/mpiexec.hydra"
    words = [str(mpiexec), "-n", str(program.ranks), *sanitizer_launcher(), str(build / target)]
    result = judge(Command(words, directory, 180, settings), log)
    if result.verdict == "FAIL":
        result.output = "\n".join(read(log).splitlines()[:80])
    return [result]


def run_canary(trees: Trees, directory: Path, log: Path) -> list[Result]:
    judge(Command([*sanitizer_launcher(), str(trees.build / CANARY)], directory, 60, LOOPBACK), log)
    seen = "ThreadSanitizer: data race" in read(log) and "binding/receive.c" in read(log)
    return [Result("PASS") if seen else Result("FAIL", output=read(log))]


def find(trees: Trees) -> Iterator[Test]:
    yield Test("races/canary", partial(run_canary, trees), [CANARY])
    for name, configurations in PROGRAMS.items():
        program, target = Program(TESTS / f"mpi/{name}.c", trees), f"test/races/{name}-test"
        for chosen in configurations.split():
            yield Test(f"races/{name}/{chosen}", partial(run, program, target, chosen), [target])
