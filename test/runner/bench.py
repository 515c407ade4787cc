"""bench/NAME: the tests of maint/bench, none of which times anything or needs an MPI library."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .process import Command
from .test import TESTS, TOP, Result, Test, Trees, judge, tail


def run(module: str, directory: Path, log: Path) -> list[Result]:
    settings = {"PYTHONPATH": f"{TOP / 'bench'}:{TESTS / 'bench'}", "PYTHONDONTWRITEBYTECODE": "1"}
    command = Command([sys.executable, "-m", "unittest", module], directory, 240, settings)
    result = judge(command, log)
    if result.verdict != "PASS":
        return [result]
    ran = re.search(r"^Ran ([1-9]\d*) test", tail(log), re.MULTILINE)
    return [Result("PASS", f"{ran[1]} cases") if ran else Result("FAIL", "no case", "", command)]


def find(trees: Trees) -> Iterator[Test]:
    for source in sorted(TESTS.glob("bench/test_*.py")):
        name = source.stem.removeprefix("test_")
        yield Test(f"bench/{name}", partial(run, source.stem), one_core=True)
