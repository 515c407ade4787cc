"""races/SUBJECT/NAME/CONFIGURATION: MPI programs on a library under ThreadSanitizer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .configurations import CONFIGURATIONS, LOOPBACK, settings_in
from .mpi import Program
from .process import ENVIRONMENT, Command, read
from .test import TESTS, Result, Test, Trees, judge, sanitizer_launcher

PROGRAMS = {
    "threads/threads-everywhere": "shm split mixed",
    "threads/threads-posix": "shm-auto",
    "threads/threads-sharing": "shm shm-auto",
    "threads/threads-objects": "shm",
    "threads/threads-requests": "shm",
    "threads/threads-attributes": "shm",
    "threads/threads-handlers": "shm",
    "threads/threads-infos": "shm",
    "threads/single-thread": "shm-auto",
    "comm/free-while-waiting": "shm",
    "p2p/sender-leaves": "shm",
    "p2p/partitioned": "shm",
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


def find(trees: Trees) -> Iterator[Test]:
    for name, configurations in PROGRAMS.items():
        program, target = Program(TESTS / f"mpi/{name}.c", trees), f"test/races/{name}-test"
        for chosen in configurations.split():
            yield Test(f"races/{name}/{chosen}", partial(run, program, target, chosen), [target])
