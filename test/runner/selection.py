"""Chooses tests by patterns."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .test import TESTS, CannotRun, Test


def matches(name: str, pattern: str) -> bool:
    """A pattern is a glob on any run of the name's parts, or the path of a test's source."""
    pattern = re.sub(r"^(\./)?test/|(-fuzz)?\.(c|cpp|f|f90|sh|pml)$|/$", "", pattern)
    return fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def select(tests: list[Test], patterns: list[str]) -> list[Test]:
    """In order, a pattern adds its tests, or after "!" takes them away."""
    everything = {test.name for test in tests}
    chosen = set(everything) if not patterns or patterns[0].startswith("!") else set()
    for pattern in patterns:
        names = {name for name in everything if matches(name, pattern.removeprefix("!"))}
        if not names:
            raise CannotRun(f"no test matches '{pattern}'; --list shows the names")
        chosen = chosen - names if pattern.startswith("!") else chosen | names
    return [test for test in tests if test.name in chosen]


def quick_patterns() -> list[str]:
    return re.sub(r"#.*", "", (TESTS / "quick.txt").read_text()).split()
