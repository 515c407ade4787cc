"""The settings under which the MPI programs run."""

from __future__ import annotations

import functools
import subprocess
from pathlib import Path

from .process import ENVIRONMENT
from .test import TESTS, CannotRun

CONFIGURATIONS = {
    "shm": "",
    "shm-direct": "MEP_SHM_EAGER_THRESHOLD=0 MEP_SHM_LMT=direct",
    "shm-pipeline": "MEP_SHM_EAGER_THRESHOLD=0 MEP_SHM_LMT=shm",
    "shm-auto": "MEP_SHM_EAGER_THRESHOLD=0 MEP_SHM_LMT=auto",
    "shm-eager": "MEP_SHM_EAGER_THRESHOLD=4M",
    "shm-cells": "MEP_SHM_LMT=off",
    "ofi": "MEP_FABRICS=ofi",
    "ofi-rendezvous": "MEP_FABRICS=ofi MEP_EAGER_THRESHOLD=0",
    "ofi-eager": "MEP_FABRICS=ofi MEP_EAGER_THRESHOLD=4M",
    "ofi-tcp": "MEP_FABRICS=ofi FI_PROVIDER=tcp",
    "ofi-net": "MEP_FABRICS=ofi FI_PROVIDER=net",
    "ofi-rma": "MEP_FABRICS=ofi MEP_OFI_RMA=1 MEP_EAGER_THRESHOLD=1K",
    "ofi-no-rma": "MEP_FABRICS=ofi MEP_OFI_RMA=0 FI_PROVIDER=tcp",
    "ucx": "MEP_FABRICS=ucx",
    "ucx-rendezvous": "MEP_FABRICS=ucx MEP_EAGER_THRESHOLD=0",
    "ucx-rma": "MEP_FABRICS=ucx UCX_TLS=sm,self UCX_NET_DEVICES=all UCX_MM_ERROR_HANDLING=y",
    "mixed": "MPIR_CVAR_NUM_CLIQUES=2",
    "ucx-mixed": "MEP_FABRICS=shm:ucx MPIR_CVAR_NUM_CLIQUES=2",
    "split": "MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp",
}

# UCX has RMA only off TCP, and only windows use it.
USUAL = [name for name in CONFIGURATIONS if name != "ucx-rma"]

# Those of system/network/libraries.bash. They replace the configurations of programs that use ofi.
NETWORKS = ENVIRONMENT.get("TEST_NETWORKS", "").split()


def settings_in(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in text.split())}


LOOPBACK = settings_in(
    "FI_TCP_IFACE=lo FI_NET_IFACE=lo UCX_TLS=tcp,self UCX_NET_DEVICES=lo HYDRA_IFACE=lo"
)


@functools.cache
def network_settings(name: str, work: Path) -> str:
    """Fetches or builds the network's library."""
    script = 'tests=$1 scratch=$2; . "$1/system/network/libraries.bash" && network_settings "$3"'
    done = subprocess.run(
        ["bash", "-c", script, "bash", TESTS, work, name], stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise CannotRun(f"cannot set up the network {name}")
    return done.stdout
