"""Describes the machine that the figures come from."""

import os
import platform
from pathlib import Path

from . import libraries, process


def _field(file: str, key: str) -> str:
    try:
        lines = Path(file).read_text().splitlines()
    except OSError:
        return ""
    return next((line[len(key) :].strip('\t :="') for line in lines if line.startswith(key)), "")


def _caches(cpu: int) -> str:
    caches = []
    for index in sorted(Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*")):
        try:
            level, kind, size = ((index / n).read_text().strip() for n in ("level", "type", "size"))
        except OSError:
            continue
        if kind != "Instruction":
            caches.append(f"L{level} {size}")
    return ", ".join(caches) or "unknown"


def describe() -> dict[str, str]:
    cpus = os.sched_getaffinity(0)
    model = _field("/proc/cpuinfo", "model name") or platform.machine()
    virtual = ", in a virtual machine" if "hypervisor" in _field("/proc/cpuinfo", "flags") else ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    compiler = process.run([*libraries.compiler(), "--version"], None, libraries.TOOL_LIMIT_S)
    return {
        "CPUs": f"{len(cpus)} of {model}{virtual}",
        "Caches": _caches(min(cpus)),
        "Memory": f"{memory / (1 << 30):.0f} GiB",
        "System": f"{_field('/etc/os-release', 'PRETTY_NAME')}, Linux {platform.release()}",
        "Compiler": compiler.output.partition("\n")[0],
        "Load at the start": f"{os.getloadavg()[0]:.2f}",
    }
