"""fuzz/NAME: libFuzzer on test/fuzz/NAME-fuzz.c.

It replays the seeds and past findings in test/fuzz/NAME/, and fuzzes for two seconds from a fixed
seed. With TEST_SECONDS it fuzzes for that long, and goes on from its last corpus.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from .process import ENVIRONMENT, Command, read
from .test import TESTS, Result, Test, Trees, describe, sanitizer_launcher


def run(name: str, home: Path, directory: Path, log: Path) -> list[Result]:
    long = "TEST_SECONDS" in ENVIRONMENT
    seconds = int(ENVIRONMENT.get("TEST_SECONDS", 2))
    corpus = home / "corpus" / name if long else directory / "corpus"
    for folder in corpus, home / "findings":
        folder.mkdir(parents=True, exist_ok=True)

    program = [*sanitizer_launcher(), str(home / f"{name}-fuzz")]
    options = [
        f"-max_total_time={max(seconds, 1)}",  # 0 would mean no end
        f"-seed={ENVIRONMENT.get('TEST_SEED', 0 if long else 1)}",
        "-timeout=25",
        "-close_fd_mask=2",  # drops what the target writes there, but not a sanitizer's report
        f"-artifact_prefix={home}/findings/{name}-",
        str(corpus),
        *map(str, TESTS.glob(f"fuzz/{name}")),
        *(f"-dict={words}" for words in TESTS.glob(f"fuzz/{name}.dict")),
    ]
    command = Command(program + options, directory, seconds + 300)
    status = command.run(log)
    output = read(log)
    if status == 0 and (done := re.search(r"^Done (\d+) runs", output, re.MULTILINE)):
        return [Result("PASS", f"{done[1]} inputs")]
    if finding := re.search(r"Test unit written to (.*)", output):
        command = replace(command, words=[*program, finding[1]])
    report = [line for line in output.splitlines() if not re.match(r"#\d+\s|INFO:", line)]
    return [Result("FAIL", describe(status), "\n".join(report[:80]), command)]


def find(trees: Trees) -> Iterator[Test]:
    for source in sorted(TESTS.glob("fuzz/*-fuzz.c")):
        name = source.stem.removesuffix("-fuzz")
        fuzz = partial(run, name, trees.build / "fuzz")
        yield Test(f"fuzz/{name}", fuzz, [f"fuzz/{source.stem}"], one_core=True)
