"""mpi/SUBJECT/NAME[/CONFIGURATION] and system/SUBJECT/NAME: the tests of an installation.

doc/testing.md has the lines with which a program's first comment says how to run it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .configurations import CONFIGURATIONS, LOOPBACK, NETWORKS, USUAL, network_settings, settings_in
from .process import ENVIRONMENT, Command
from .test import TESTS, Result, Test, Trees, judge

STRICT = "-O2 -g -Wall -Wextra -Werror"
COMPILERS = {
    ".c": f"mpicc -std=c11 {STRICT} -fopenmp -pthread",
    ".cpp": f"mpicxx {STRICT}",
    ".f": "mpifort -O2 -g",
    ".f90": "mpifort -O2 -g",
}
PROGRAM_LIMIT_S = 90
SCRIPT_LIMIT_S = 240
VERBS = TESTS / "system/verbs"  # guest.py finds these


def name_of(source: Path) -> str:
    return str(source.relative_to(TESTS).with_suffix(""))


class Program:
    def __init__(self, source: Path, trees: Trees, name: str = "") -> None:
        self.source, self.trees, self.name = source, trees, name or name_of(source)
        self.binary = trees.work / self.name / source.stem
        self.compiled = Result("FAIL")
        fields = re.findall(r"^(?: \*|!) ([a-z ]+): (.*)", source.read_text(), re.MULTILINE)
        self.fields: dict[str, str] = dict(reversed(fields))
        ranks = self.fields.get("ranks", "")
        self.ranks = int(ranks) if ranks.isdecimal() else 0
        # These are as users reported them.
        self.is_regression = source.parent.name == "regressions"

    def configurations(self) -> list[str]:
        default = ["shm", "ofi"] if self.is_regression else USUAL
        names = self.fields.get("configurations", "").split() or list(default)
        if NETWORKS:
            return NETWORKS if "ofi" in names else []
        if "ofi" in names and "ucx" not in names:
            names.insert(names.index("ofi") + 1, "ucx")
        # Two ranks on two nodes would only repeat ofi.
        return [name for name in names if not (name.endswith("mixed") and self.ranks in (1, 2))]

    def compile(self) -> None:
        usual = COMPILERS[self.source.suffix]
        compiler, *flags = ("mpicc -O1 -Wall -fopenmp" if self.is_regression else usual).split()
        folder = self.binary.parent  # Fortran leaves its modules there
        folder.mkdir(parents=True)
        words = [self.trees.prefix / "bin" / compiler, *flags, self.source, "-o", self.binary]
        self.compiled = judge(Command([*map(str, words)], folder, 600), folder / "compiler.log")
        self.compiled.remark = "does not compile"

    def run(self, configuration: str, directory: Path, log: Path) -> list[Result]:
        if not self.ranks:
            return [Result("FAIL", "no 'ranks: N' line")]
        if self.compiled.verdict != "PASS":
            return [self.compiled]
        excepted, _, reason = self.fields.get("not on", "").partition("; ")
        if configuration in excepted.split():
            return [Result("SKIP", reason)]
        if NETWORKS:
            chosen = network_settings(configuration, self.trees.work)
        elif configuration in CONFIGURATIONS:
            chosen = CONFIGURATIONS[configuration]
        else:
            return [Result("FAIL", "no such configuration")]

        settings = settings_in(f"{chosen} {self.fields.get('env', '')}")
        words = [f"{self.trees.prefix}/bin/mpirun", "-np", str(self.ranks), str(self.binary)]
        return [self.launch(words, settings, directory, log)]

    def launch(self, words: list[str], settings: dict[str, str], where: Path, log: Path) -> Result:
        limit_s = PROGRAM_LIMIT_S + int(ENVIRONMENT.get("TEST_SECONDS", 0))
        return judge(Command(words, where, limit_s, LOOPBACK | settings), log)

    def tests(self, configurations: list[str]) -> Iterator[Test]:
        for name in configurations:
            yield Test(f"{self.name}/{name}", partial(self.run, name), prepare=self.compile)


def run_script(script: Path, prefix: Path, directory: Path, log: Path) -> list[Result]:
    settings = LOOPBACK | {"TEST_SCRATCH": str(directory)}
    command = Command(["bash", script, prefix], directory, SCRIPT_LIMIT_S, settings)
    result = judge(command, log, may_skip=True)
    # Run again, it must not find the files of this run.
    del settings["TEST_SCRATCH"]
    return [result]


def sources() -> list[Path]:
    # Deeper folders, and the programs under system/, hold what scripts build.
    found = sorted([*TESTS.glob("mpi/*"), *TESTS.glob("mpi/*/*")])
    return [source for source in found if source.suffix in COMPILERS]


def find(trees: Trees) -> Iterator[Test]:
    for source in sources():
        program = Program(source, trees)
        yield from program.tests(program.configurations())
    if not NETWORKS:
        for script in sorted([*TESTS.glob("mpi/**/*.sh"), *TESTS.glob("system/**/*.sh")]):
            if script.parent != VERBS:
                yield Test(name_of(script), partial(run_script, script, trees.prefix))
