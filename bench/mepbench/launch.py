"""The command and settings with which a well-read user of each library would start a job.

MEP gets no tuning. On one node no peer is left to poll a network, which would slow its short
messages several times. Whatever uses sockets is held to loopback.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .catalog import Job
from .libraries import Family, Library

# The caller's own tuning would make runs differ, and a batch system would send them to other hosts.
FOREIGN = (
    *("MEP_", "I_MPI_", "MPIR_CVAR_", "MPICH_", "MVP_", "MV2_", "OMPI_", "PRTE_", "PMI", "HYDRA_"),
    *("FI_", "UCX_", "OMP_", "GOMP_", "SLURM_", "PBS_", "LSB_", "LSF_", "PE_HOSTFILE", "LOADL_"),
    "COBALT_",
)
LOOPBACK = {
    "FI_TCP_IFACE": "lo",
    "FI_NET_IFACE": "lo",
    "UCX_NET_DEVICES": "lo",
    "HYDRA_IFACE": "lo",
}


@dataclass
class Launch:
    options: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)


def _is_crowded(job: Job, cpus: int) -> bool:
    return job.ranks * max(job.threads, 1) > cpus


def _binding(job: Job, cpus: int) -> str:
    """A rank that is bound to one core would keep all its threads there."""
    return "core" if job.threads <= 1 and job.ranks <= cpus else "none"


def _mep(job: Job) -> Launch:
    launch = Launch()
    if job.network:
        # It would prefer a fabric that the host has, where the peers are held to TCP.
        launch.settings |= {"MEP_FABRICS": "ucx" if job.ucx else "ofi", "FI_PROVIDER": "net,tcp"}
    if job.split:
        launch.settings |= {"MEP_THREAD_SPLIT": "1", "MEP_THREAD_RUNTIME": "openmp"}
    return launch


def _intel(library: Library, job: Job, cpus: int, env: Mapping[str, str]) -> Launch:
    """Does by hand what its vars.sh does, for the layouts of oneAPI and of the Python wheel."""
    root = library.installation.prefix
    fabrics = [root / place for place in ("lib", "opt/mpi/libfabric/lib", "libfabric/lib")]

    def before(variable: str, *directories: object) -> str:
        return ":".join(filter(None, [*map(str, directories), env.get(variable)]))

    settings = {
        "I_MPI_ROOT": str(root),
        "PATH": before("PATH", root / "bin"),
        "LD_LIBRARY_PATH": before("LD_LIBRARY_PATH", *fabrics),
        "FI_PROVIDER_PATH": ":".join(f"{place}:{place}/prov" for place in fabrics),
        "FI_PROVIDER": "mlx" if job.ucx else "tcp",
        "I_MPI_HYDRA_IFACE": "lo",
        "I_MPI_FABRICS": "ofi" if job.network else "shm",
    }
    if job.split:
        settings |= {"I_MPI_THREAD_SPLIT": "1", "I_MPI_THREAD_RUNTIME": "openmp"}
    if _is_crowded(job, cpus):
        settings |= {"I_MPI_SPIN_COUNT": "1", "I_MPI_THREAD_YIELD": "2"}
    return Launch([], settings)


def _open_mpi(library: Library, job: Job, cpus: int) -> Launch:
    """Version 5 refuses loopback for its daemons, but starts none on one host."""
    shared = "sm" if int(library.identity.version.split(".")[0]) >= 5 else "vader"
    binding = _binding(job, cpus)
    # It counts cores, and `cpus` counts their hardware threads.
    binding += ":overload-allowed" if binding == "core" else ""
    return Launch(
        ["--allow-run-as-root", "--oversubscribe", "--bind-to", binding],
        {
            "OMPI_MCA_pml": "ucx" if job.ucx else "ob1",
            "OMPI_MCA_pml_ucx_tls": "any",
            "OMPI_MCA_pml_ucx_devices": "any",
            "OMPI_MCA_btl": f"self,{'tcp' if job.network else shared}",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_mpi_yield_when_idle": str(int(_is_crowded(job, cpus))),
        },
    )


def _mpich(library: Library, job: Job, cpus: int) -> Launch:
    """Also for MVAPICH, whose own pinning gives way to the launcher's."""
    device = library.identity.device
    settings = {
        "FI_PROVIDER": "tcp",
        "UCX_TLS": "self,tcp" if job.network else "self,sm",
        "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE": "lo",
    }
    if library.identity.family is Family.MVAPICH:
        settings |= {"MVP_ENABLE_AFFINITY": "0", "MV2_ENABLE_AFFINITY": "0"}
    if "ofi" in device and "ucx" in device:
        settings["MPIR_CVAR_CH4_NETMOD"] = "ofi" if job.network and not job.ucx else "ucx"
    if job.network:
        settings["MPIR_CVAR_NOLOCAL"] = "1"
    if job.threads > 1:
        settings["MPIR_CVAR_CH4_NUM_VCIS"] = str(min(job.threads + 1, 64))
    if job.split:
        settings["MPIR_CVAR_CH4_GLOBAL_PROGRESS"] = "0"
    if _is_crowded(job, cpus):
        settings["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"
        settings["MPIR_CVAR_CH4_PROGRESS_THROTTLE"] = "1"
        settings["MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT"] = "16"
    return Launch(["-iface", "lo", "-bind-to", _binding(job, cpus)], settings)


def can_run(library: Library, job: Job) -> bool:
    """An MPICH that was built without UCX would take its own way over TCP."""
    chooses_at_build = library.identity.family in (Family.MPICH, Family.MVAPICH)
    return not (job.ucx and chooses_at_build and "ucx" not in library.identity.device)


def prepare(
    library: Library, job: Job, cpus: int, env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The launcher's command, up to the program, and the whole environment."""
    match library.identity.family:
        case Family.MEP:
            launch = _mep(job)
        case Family.INTEL:
            launch = _intel(library, job, cpus, env)
        case Family.OPEN_MPI:
            launch = _open_mpi(library, job, cpus)
        case Family.MPICH | Family.MVAPICH:
            launch = _mpich(library, job, cpus)
    kept = {name: value for name, value in env.items() if not name.startswith(FOREIGN)}
    if job.ucx:
        launch.settings["UCX_TLS"] = "self,tcp"
    threads = {"OMP_NUM_THREADS": str(max(job.threads, 1))}
    command = [str(library.installation.command("mpirun")), "-np", str(job.ranks), *launch.options]
    return command, kept | LOOPBACK | threads | launch.settings
