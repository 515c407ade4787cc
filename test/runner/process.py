"""Commands under a time limit, with their output in a file."""

from __future__ import annotations

import os
import shlex
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

SKIPPED = 77
TIMED_OUT = 124

_running: set[subprocess.Popen[bytes]] = set()
_lock = threading.Lock()
_stopped = False


def _environment() -> dict[str, str]:
    """The caller's, without the settings that would change what MEP does."""
    # Not os.environ, to which Python may have added a locale.
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    pairs = (entry.partition("=") for entry in entries if entry)
    return {name: value for name, _, value in pairs if not name.startswith(("MEP_", "I_MPI_"))}


ENVIRONMENT = _environment()


@dataclass
class Command:
    words: Sequence[str | Path]
    directory: Path
    limit_s: int
    settings: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        settings = [f"{name}={value}" for name, value in self.settings.items()]
        return shlex.join(["env", "-C", str(self.directory), *settings, *map(str, self.words)])

    def run(self, log: Path) -> int:
        """Appends the output to the log, and returns the exit status as a shell gives it."""
        with log.open("ab") as output, _lock:
            if _stopped:
                raise KeyboardInterrupt
            child = subprocess.Popen(
                ["timeout", "-k", "5", str(self.limit_s), *self.words],
                cwd=self.directory,
                env=ENVIRONMENT | self.settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            _running.add(child)
        status = child.wait()
        with _lock:
            _running.remove(child)
        return status if status >= 0 else 128 - status


def stop_all() -> None:
    """Ends the commands of all threads. Being in groups of their own, they miss a Ctrl-C."""
    global _stopped
    with _lock:
        _stopped = True
        children = list(_running)
    for child in children:
        child.terminate()
    for child in children:
        child.wait()


def read(log: Path) -> str:
    return log.read_text(errors="replace")
