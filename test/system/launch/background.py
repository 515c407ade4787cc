"""Runs a command as a shell would in the background of a terminal, and says what became of it.

Once the command has made the file "up", a line is typed, and the file "typed" is made.
"""

import os
import pty
import signal
import sys
import time
from pathlib import Path


def be_the_shell(report: int) -> None:
    job = os.fork()
    if not job:
        os.setpgid(0, 0)
        os.execvp(sys.argv[1], sys.argv[1:])
    status = os.waitpid(job, os.WUNTRACED)[1]
    if os.WIFSTOPPED(status):
        os.killpg(job, signal.SIGKILL)
        os.write(report, b"stopped\n")
    else:
        os.write(report, b"ended with %d\n" % os.waitstatus_to_exitcode(status))
    os._exit(0)


def main() -> None:
    report = os.dup(sys.stdout.fileno())
    shell, terminal = pty.fork()
    if not shell:
        be_the_shell(report)
    while not Path("up").exists():
        if os.waitpid(shell, os.WNOHANG)[0]:
            return
        time.sleep(0.02)
    os.write(terminal, b"date\n")
    Path("typed").touch()
    os.waitpid(shell, 0)


main()
