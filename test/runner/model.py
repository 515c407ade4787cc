"""model/NAME/...: spin on test/model/NAME.pml.

A whole search must find no error, and one with any of the model's BREAK_ switches must find one.
The functions that it stands for, written as name() in its comments, must still exist in src.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .process import Command, read
from .test import TESTS, TOP, Result, Test, Trees, describe

LIMIT_S = 300
FAULT = r"^pan:1: (assertion violated|invalid end state|acceptance cycle)"


def follows_code(model: Path, directory: Path, log: Path) -> list[Result]:
    comments = re.findall(r"^(?:.*/\*| *\*).*", model.read_text(), re.MULTILINE)
    functions = sorted(set(re.findall(r"(\w+)\(\)", "\n".join(comments))))
    missing = [
        f"{function} is not in src"
        for function in functions
        if subprocess.call(["grep", "-rqE", rf"^\w.*\b{function}\(", TOP / "src"])
    ]
    verdict = "PASS" if functions and not missing else "FAIL"
    return [Result(verdict, f"{len(functions)} functions", "\n".join(missing))]


def search(model: Path, switch: str | None, directory: Path, log: Path) -> list[Result]:
    pan = ["./pan", "-n", "-m500000", "-w22"]
    steps = [
        ["spin", *([f"-D{switch}"] if switch else []), "-a", str(model)],
        ["cc", "-w", "-O0" if switch else "-O1", "-DMEMLIM=1024", "-DNFAIR=3", "pan.c", "-opan"],
        pan,
    ]
    if re.search(r"^accept", model.read_text(), re.MULTILINE):
        # Endless runs through an accept label, in which every thread gets its turns.
        steps.append([*pan, "-a", "-f"])
    for step in steps:
        command = Command(step, directory, LIMIT_S)
        status = command.run(log)
        output = read(log)
        if status or re.search(r"^pan:1:", output, re.MULTILINE):
            break

    if status:
        problem = describe(status)
    elif switch:
        if fault := re.search(FAULT, output, re.MULTILINE):
            return [Result("PASS", fault[1])]
        problem = "spin finds no fault"
    elif re.search(r"^pan:1:|too small|not completed", output, re.MULTILINE):
        problem = "spin finds a fault, or cannot search all states"
    elif states := re.search(r"errors: 0\n\s*(\S+) states, stored", output):
        return [Result("PASS", f"{states[1]} states")]
    else:
        problem = "spin gives no verdict"
    return [Result("FAIL", problem, "\n".join(output.splitlines()[:20]), command)]


def find(trees: Trees) -> Iterator[Test]:
    for model in sorted(TESTS.glob("model/*.pml")):
        name = f"model/{model.stem}"
        yield Test(f"{name}/follows-code", partial(follows_code, model), one_core=True)
        yield Test(f"{name}/holds", partial(search, model, None), one_core=True)
        for switch in sorted(set(re.findall(r"BREAK_\w+", model.read_text()))):
            yield Test(f"{name}/{switch}", partial(search, model, switch), one_core=True)
