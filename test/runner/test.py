"""What every kind of test has in common."""

from __future__ import annotations

import functools
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .process import SKIPPED, TIMED_OUT, Command, read

TESTS = Path(__file__).resolve().parents[1]
TOP = TESTS.parent


class CannotRun(Exception):
    """Something other than a test is wrong, such as the command line."""


@dataclass(frozen=True)
class Trees:
    build: Path
    prefix: Path
    work: Path  # This run's files. They stay if a test fails.


@dataclass
class Result:
    verdict: str  # PASS, FAIL or SKIP
    remark: str = ""
    output: str = ""  # shown with a failure
    command: Command | None = None  # repeats a failure without the runner
    case: str = ""  # of a program that has several


@dataclass
class Test:
    name: str
    run: Callable[[Path, Path], list[Result]]  # given an empty directory and a log
    targets: Sequence[str] = ()  # for make
    prepare: Callable[[], None] | None = None  # shared with other tests, and called once
    one_core: bool = False  # may run beside others of its like


def describe(status: int) -> str:
    return "timed out" if status == TIMED_OUT else f"exit status {status}"


def tail(log: Path) -> str:
    return "\n".join(read(log).splitlines()[-20:])


def judge(command: Command, log: Path, may_skip: bool = False) -> Result:
    """Runs a command whose exit status is the verdict. To skip, its last line gives the reason."""
    status = command.run(log)
    if status == 0:
        return Result("PASS")
    if status == SKIPPED and may_skip:
        return Result("SKIP", tail(log).rpartition("\n")[2])
    return Result("FAIL", describe(status), tail(log), command)


@functools.cache
def sanitizer_launcher() -> list[str]:
    """The sanitizers of GCC 12 and LLVM 14 cannot start if 32 bits of an address are random."""
    works = subprocess.run("setarch -R true", shell=True, capture_output=True).returncode == 0
    return ["setarch", "-R"] if works else []
