"""unit/NAME and aarch64/NAME: the programs of test/unit, which report on each of their cases."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from .make import variable
from .process import ENVIRONMENT, Command, read
from .test import Result, Test, Trees, describe, sanitizer_launcher, tail

CASES_FAILED = 3  # see test/unit/harness.c
LIMIT_S = 1200  # the harness has a shorter one for each case

# With the largest pages that Arm's servers have.
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-p", "65536"]


def run(launcher: list[str], program: Path, directory: Path, log: Path) -> list[Result]:
    # One race in a ring is met on every packet, and looking into each takes minutes.
    settings = {"TSAN_OPTIONS": f"halt_on_error=1 {ENVIRONMENT.get('TSAN_OPTIONS', '')}".strip()}
    command = Command([*launcher, program], directory, LIMIT_S, settings)
    status = command.run(log)

    results = []
    cases = r"(.*?)^(PASS|FAIL|SKIP): \S+ (\S+)(?: \(([^\n]*)\))?[^\n]*\n"
    for output, verdict, case, remark in re.findall(cases, read(log), re.MULTILINE | re.DOTALL):
        remark = output.strip() if verdict == "SKIP" else remark
        alone = replace(command, words=[*command.words, case])
        results.append(Result(verdict, remark, output, alone, case))
    reported = any(result.verdict == "FAIL" for result in results)
    if not results or status != (CASES_FAILED if reported else 0):
        results.append(Result("FAIL", describe(status), tail(log), command))
    return results


def find(trees: Trees) -> Iterator[Test]:
    # These have the machine to themselves, since their threads and ranks are meant to race.
    for target in sorted(variable(trees.build, "check_PROGRAMS")):
        program = trees.build / target
        yield Test(f"unit/{program.name}", partial(run, sanitizer_launcher(), program), [target])
    for target in variable(trees.build, "arm_tests"):
        program = trees.build / target
        yield Test(f"aarch64/{program.name}", partial(run, QEMU, program), [target], one_core=True)
