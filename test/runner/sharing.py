"""sharing/PARTNER-COMMUNICATOR/MODE: the cases of test/sharing/sharing.c."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from .configurations import LOOPBACK, settings_in
from .process import Command, read
from .test import Result, Test, Trees, judge

TARGET = "test/sharing/sharing-test"
MODES = {
    "default": "MEP_THREAD_SPLIT=0",
    "split": "MEP_THREAD_SPLIT=1",
    "profiled": "MEP_THREAD_SPLIT=1 MEP_STATS=json",
}


def explain(output: str, library: Path) -> Iterator[str]:
    """Follows each line that names places in the library with their files and lines."""
    for line in output.splitlines():
        yield line
        if offsets := re.findall(r" at (0x[0-9a-f]+)", line):
            lookup = ["addr2line", "-fips", "-e", str(library), *offsets]
            places = subprocess.run(lookup, capture_output=True, text=True).stdout
            yield from (f"    {place}" for place in places.splitlines())


def run(build: Path, case: list[str], mode: str, directory: Path, log: Path) -> list[Result]:
    mpiexec = build / "mpich/build/src/pm/hydra/mpiexec.hydra"
    settings = LOOPBACK | settings_in(f"{MODES[mode]} MEP_STATS_FILE=/dev/null")
    command = Command([mpiexec, "-n", "2", build / TARGET, *case], directory, 90, settings)
    result = judge(command, log, may_skip=True)
    if result.verdict == "PASS":
        result.remark = read(log).strip()
    elif result.verdict == "FAIL":
        result.output = "\n".join(explain(read(log), build / "test/sharing/.libs/libmpicounted.so"))
    return [result]


def find(trees: Trees) -> Iterator[Test]:
    cases = [*product(["self", "peer"], ["own", "common", "tags", "idle"]), ("all", "own")]
    for (partner, communicator), mode in product(cases, MODES):
        case = partial(run, trees.build, [partner, communicator], mode)
        yield Test(f"sharing/{partner}-{communicator}/{mode}", case, [TARGET])
