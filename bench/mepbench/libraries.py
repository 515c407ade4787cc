"""Finds MPI installations, recognises them, and compiles the benchmark programs against them."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from . import BenchError, process

SOURCES = Path(__file__).resolve().parent.parent
EXTRA_SOURCES = {"sweep": ["buffers", "distance", "messages", "patterns", "windows"]}
# The same compiler and flags for all. MPICH's mpi.h provokes the one warning that is off.
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O3", "-Wall", "-Wextra", "-Wno-stringop-overflow"]
TOOL_LIMIT_S = 120


class Family(Enum):
    MEP = "MEP"
    INTEL = "Intel MPI"
    OPEN_MPI = "Open MPI"
    MVAPICH = "MVAPICH"
    MPICH = "MPICH"


@dataclass(frozen=True)
class Installation:
    prefix: Path
    suffix: str = ""  # Debian's commands have one, as in mpicc.openmpi

    def command(self, name: str) -> Path:
        return self.prefix / "bin" / (name + self.suffix)

    def exists(self) -> bool:
        return all(os.access(self.command(name), os.X_OK) for name in ("mpicc", "mpirun"))


@dataclass(frozen=True)
class Identity:
    family: Family
    version: str
    device: str = ""  # of MPICH and its offspring, such as "ch4:ucx ofi"


@dataclass(frozen=True)
class Library:
    name: str
    installation: Installation
    identity: Identity
    file: Path  # libmpi, with links resolved
    flags: tuple[str, ...]


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "cc"))


def identify(text: str) -> Identity:
    """From what MPI_Get_library_version says."""
    found = re.search(r"^\w+ Device\s*:\s*(.*)$", text, re.MULTILINE)
    device = found[1].strip() if found else ""
    for family, pattern in (
        (Family.MEP, r"MEP Version\s*:\s*(\S+)"),
        (Family.INTEL, r"Intel\(R\) MPI Library (\d[\w.]*)"),
        (Family.OPEN_MPI, r"Open MPI v(\d[\w.]*)"),
        (Family.MVAPICH, r"MVAPICH2? Version\s*:\s*(\S+)"),
        (Family.MPICH, r"MPICH Version\s*:\s*(\S+)"),
    ):
        if found := re.search(pattern, text):
            return Identity(family, found[1], device)
    raise BenchError(f"it is of no known family: {' '.join(text.split())[:80]}")


def link_flags(shown: str) -> tuple[str, ...]:
    """From `mpicc -show`, whose own compiler may not be installed."""
    flags = shlex.split(shown)[1:]
    paths = [f"-Wl,-rpath,{flag[2:]}" for flag in flags if flag.startswith("-L")]
    # An old-style run path wins over LD_LIBRARY_PATH, which may hold another libmpi.so.12.
    return (*flags, *paths, "-Wl,--disable-new-dtags", "-Wl,--allow-shlib-undefined")


def _output(command: Sequence[str], env: Mapping[str, str] | None = None) -> str:
    outcome = process.run(command, env, TOOL_LIMIT_S)
    if outcome.problem:
        raise BenchError(f"{Path(command[0]).name}: {outcome.problem}")
    return outcome.output


def build(flags: Sequence[str], program: str, directory: Path) -> Path:
    sources = [str(SOURCES / f"{name}.c") for name in (program, *EXTRA_SOURCES.get(program, ()))]
    openmp = ["-fopenmp"] if program == "sweep" else []
    directory.mkdir(parents=True, exist_ok=True)
    _output([*compiler(), *FLAGS, *openmp, *sources, "-o", str(directory / program), *flags])
    return directory / program


def examine(installation: Installation, name: str | None = None) -> Library:
    """Without a name, the library is called after its family."""
    try:
        if not installation.exists():
            raise BenchError("it has no bin/mpicc and bin/mpirun")
        env = {**os.environ, "I_MPI_ROOT": str(installation.prefix)}
        flags = link_flags(_output([str(installation.command("mpicc")), "-show"], env))
        with tempfile.TemporaryDirectory() as scratch:
            program = build([*flags, "-Wl,--no-as-needed", "-ldl"], "version", Path(scratch))
            file, _, text = _output([str(program)], env).partition("\n")
        identity = identify(text)
    except BenchError as error:
        raise BenchError(f"cannot use {installation.prefix}: {error}") from None
    return Library(
        name or identity.family.value, installation, identity, Path(file).resolve(), flags
    )


def installations_under(directory: Path) -> list[Installation]:
    if not directory.is_dir():
        raise BenchError(f"--peers: {directory} is not a directory")
    found = [Installation(path) for path in sorted(directory.resolve().iterdir())]
    found = [installation for installation in found if installation.exists()]
    if not found:
        raise BenchError(f"--peers: no subdirectory of {directory} has bin/mpicc and bin/mpirun")
    return found


def usual_installations(env: Mapping[str, str]) -> Iterator[Installation]:
    # Debian's come first: its plain mpicc and mpirun may each stand for a different library.
    places = [Installation(Path("/usr"), suffix) for suffix in (".openmpi", ".mpich")]
    if env.get("I_MPI_ROOT"):
        places.append(Installation(Path(env["I_MPI_ROOT"]).resolve()))
    for directory in map(Path, env.get("PATH", "").split(os.pathsep)):
        if directory.name == "bin":
            places.append(Installation(directory.resolve().parent))
    return (place for place in dict.fromkeys(places) if place.exists())
