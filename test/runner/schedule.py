"""Builds the tests, runs them, and reports.

What needs one core runs first, side by side. Every other test then has the machine to itself.
"""

from __future__ import annotations

import shlex
import subprocess
import textwrap
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .make import CPUS, make
from .process import ENVIRONMENT, stop_all
from .test import Result, Test, Trees


class Run:
    def __init__(self, trees: Trees, invocation: list[str]) -> None:
        self.trees = trees
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()
        chosen = [f"{k}={shlex.quote(v)}" for k, v in ENVIRONMENT.items() if k.startswith("TEST_")]
        self.invocation = " ".join([*chosen, shlex.join(invocation)])

    def report(self, name: str, result: Result, seconds: float = 0, files: str = "") -> None:
        remarks = "; ".join(filter(None, [result.remark, f"{seconds:.0f} s" * (seconds >= 1)]))
        heading = " ".join(filter(None, [name, result.case, remarks and f"({remarks})"]))
        lines = [f"{result.verdict}: {heading}"]
        if result.verdict == "FAIL":
            lines.append(textwrap.indent(result.output.rstrip(), "    "))
            if files:
                lines += [f"  repeat: {self.invocation} {name}", f"  kept:   {files}"]
            if result.command:
                lines.append(f"  direct: {result.command}")
        with self.lock:
            self.counts[result.verdict] += 1
            print("\n".join(filter(None, lines)), flush=True)

    def build(self, tests: list[Test]) -> list[Test]:
        """Returns the tests that can run: a program left from an older build must not pass."""
        targets = list(dict.fromkeys(target for test in tests for target in test.targets))
        if not targets or not (done := make(self.trees.build, ["-k", *targets])).returncode:
            return tests
        stale = [target for target in targets if make(self.trees.build, ["-q", target]).returncode]
        lines = [line for line in done.stdout.splitlines() if not line.startswith("  CC")]
        self.report("make", Result("FAIL", " ".join(stale), "\n".join(lines[:80])))
        return [test for test in tests if not set(test.targets) & set(stale)]

    def run_one(self, number: int, test: Test) -> None:
        # A number, since sockets' paths are short and some tests search their output for words.
        directory = self.trees.work / f"test.{number}"
        log = self.trees.work / f"test.{number}.log"
        directory.mkdir(0o700)
        start = time.monotonic()
        results = test.run(directory, log)
        seconds = time.monotonic() - start
        for result in results:
            self.report(test.name, result, seconds * (len(results) == 1), f"{directory}{{,.log}}")
        if all(result.verdict != "FAIL" for result in results):
            subprocess.call(["rm", "-rf", directory, log])

    def run_all(self, tests: list[Test]) -> None:
        numbered = list(enumerate(self.build(tests)))
        preparations = dict.fromkeys(test.prepare for _, test in numbered)
        with ThreadPoolExecutor(CPUS) as pool:
            try:
                jobs = [pool.submit(self.run_one, n, t) for n, t in numbered if t.one_core]
                jobs += [pool.submit(step) for step in preparations if step]
                for job in jobs:
                    job.result()
                for number, test in numbered:
                    if not test.one_core:
                        self.run_one(number, test)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                stop_all()

    def summary(self) -> str:
        skipped = f", {self.counts['SKIP']} skipped" if self.counts["SKIP"] else ""
        return f"{self.counts['PASS']} passed, {self.counts['FAIL']} failed{skipped}"
