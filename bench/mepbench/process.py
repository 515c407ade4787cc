"""Runs a command under a time-out, and ends it and its children if need be."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

GRACE_S = 5


@dataclass(frozen=True)
class Outcome:
    output: str
    seconds: float
    problem: str | None


def _end(child: "subprocess.Popen[bytes]", waiter: threading.Thread) -> None:
    # A launcher needs the first signal to end its ranks, which are in process groups of their own.
    for number in (signal.SIGTERM, signal.SIGKILL):
        if waiter.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, number)
            waiter.join(GRACE_S)


def run(command: Sequence[str], env: Mapping[str, str] | None, patience_s: float) -> Outcome:
    """The command is ended once it has gone `patience_s` without printing a result."""
    # Files, because a stray rank could hold a pipe open for ever.
    with tempfile.TemporaryDirectory() as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        with out.open("wb") as stdout, err.open("wb") as stderr:
            start = time.perf_counter()
            try:
                child = subprocess.Popen(
                    command,
                    env=env,
                    cwd=scratch,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                return Outcome("", 0, f"cannot run {command[0]}: {error.strerror}")

        # Popen.wait with a time-out polls, which would blur the time of a short run.
        ends: list[float] = []

        def wait() -> None:
            child.wait()
            ends.append(time.perf_counter())

        waiter = threading.Thread(target=wait, daemon=True)
        waiter.start()
        results, deadline = 0, start + patience_s
        try:
            while not ends and time.perf_counter() < deadline:
                waiter.join(min(1, patience_s))
                if (count := out.read_bytes().count(b"result ")) > results:
                    results, deadline = count, time.perf_counter() + patience_s
            finished = bool(ends)
        finally:
            _end(child, waiter)

        output = out.read_text(errors="replace")
        if not finished:
            return Outcome(output, 0, f"no result in {patience_s:g} s")
        complaint = " ".join((err.read_text(errors="replace") or output[-300:]).split())[:300]
        problem = f"exit status {child.returncode}: {complaint}" if child.returncode else None
        return Outcome(output, ends[0] - start, problem)
