"""Calls of make in the build tree."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .process import ENVIRONMENT
from .test import CannotRun

CPUS = len(os.sched_getaffinity(0))


def make(build: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    if not (build / "Makefile").exists():
        raise CannotRun(f"{build} has no Makefile; run maint/setup, or name a tree with --build")
    # Under "make check" its variables hold here too, but its job server is out of reach.
    flags = re.sub(r" --jobserver-\S+", "", ENVIRONMENT.get("MAKEFLAGS", ""))
    return subprocess.run(
        ["make", "-s", "--no-print-directory", f"-j{CPUS}", "-C", build, "V=0", *arguments],
        env=ENVIRONMENT | {"MAKEFLAGS": flags},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def variable(build: Path, name: str) -> list[str]:
    done = make(build, [f"print-{name}"])
    words = re.search(rf"^{name} = (.+)", done.stdout, re.MULTILINE)
    if done.returncode or not words:
        raise CannotRun(f"make cannot list {name}:\n{done.stdout}")
    return words[1].split()
