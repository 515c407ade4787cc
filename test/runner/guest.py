"""system/verbs/NAME[/CONFIGURATION]: the tests in an emulated machine with RDMA devices.

They share one guest, which the first of them starts. See test/support/guest/run.
"""

from __future__ import annotations

import contextlib
import os
import re
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import mpi
from .configurations import NETWORKS
from .process import Command, read
from .test import TESTS, Result, Test, Trees, judge

# Emulation is up to thirty times slower.
LIMIT_S = 600
# Root would have no limit, and a site that forgets to lift it has one.
MEMLOCK_BYTES = 512 << 20


def stop(trees: Trees) -> None:
    pid_file = trees.work / "guest/pid"
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
    pid_file.unlink(missing_ok=True)


def judge_in_guest(command: Command, trees: Trees, log: Path) -> Result:
    command.settings["TEST_GUEST"] = str(trees.work / "guest")
    result = judge(command, log, may_skip=True)
    del command.settings["TEST_GUEST"]
    if result.verdict == "FAIL":
        stop(trees)  # it may still be busy, or have been left changed
    return result


class Program(mpi.Program):
    def launch(self, words: list[str], settings: dict[str, str], where: Path, log: Path) -> Result:
        guest = [TESTS / "support/guest/run", mpi.VERBS / "counted"]
        limit = ["prlimit", f"--memlock={MEMLOCK_BYTES}"]
        command = Command([*guest, *limit, *words], where, LIMIT_S, settings)
        result = judge_in_guest(command, self.trees, log)
        if result.verdict == "PASS":
            counts = re.findall(r"sent: (\d+) packets on rxe0, (\d+)", read(log))[-1]
            packets = sum(map(int, counts))
            result.remark = f"{packets} packets"
            must_send = self.name.startswith("system/") and "MEP_FABRICS" in settings
            if must_send and not packets:
                return Result("FAIL", "nothing went by RDMA", read(log), command)
        return result


def run_script(script: Path, trees: Trees, directory: Path, log: Path) -> list[Result]:
    settings = {"TEST_SCRATCH": str(directory)}
    command = Command(["bash", script, trees.prefix], directory, LIMIT_S, settings)
    result = judge_in_guest(command, trees, log)
    settings.clear()
    return [result]


def programs(trees: Trees) -> Iterator[tuple[Program, list[str]]]:
    for source in sorted(mpi.VERBS.glob("*.c")):
        program = Program(source, trees)
        if program.ranks:  # the others are for scripts to build
            yield program, program.fields.get("configurations", "ofi ucx").split()
    for line in re.sub(r"#.*", "", (mpi.VERBS / "programs.txt").read_text()).splitlines():
        if line.strip():
            path, *configurations = line.split()
            name = f"system/verbs/{path.replace('/', '-').partition('.')[0]}"
            yield Program(TESTS / "mpi" / path, trees, name), configurations


def find(trees: Trees) -> Iterator[Test]:
    if NETWORKS:
        return
    for program, configurations in programs(trees):
        yield from program.tests(configurations)
    for script in sorted(mpi.VERBS.glob("*.sh")):
        yield Test(mpi.name_of(script), partial(run_script, script, trees))


def find_every_program(trees: Trees) -> Iterator[Test]:
    """For --guest."""
    for source in mpi.sources():
        program = Program(source, trees)
        yield from program.tests(program.configurations())
