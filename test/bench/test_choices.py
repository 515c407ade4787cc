"""What maint/bench decides before it measures: rows, libraries and their settings."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from mepbench import BenchError, catalog, launch, libraries
from mepbench.catalog import Job
from mepbench.libraries import Family, Identity, Installation, Library

COMMAND = Path(__file__).resolve().parents[2] / "maint/bench"


def names(*patterns: str, cpus: int = 2) -> list[str]:
    return [row.name for row in catalog.select(catalog.all_rows(cpus), patterns)]


def started(identity: Identity, job: Job, **env: str) -> tuple[str, dict[str, str]]:
    library = Library("peer", Installation(Path("/opt/peer")), identity, Path(), ())
    command, settings = launch.prepare(library, job, 2, env)
    return " ".join(command), settings


class Rows(unittest.TestCase):
    def test_names_are_distinct(self) -> None:
        for cpus in (1, 2, 48):
            self.assertEqual(len(names(cpus=cpus)), len(set(names(cpus=cpus))))

    def test_a_pattern_ends_at_a_slash(self) -> None:
        self.assertEqual(names("shm/latency/8"), ["shm/latency/8"])
        self.assertEqual(names("*/rate/4K"), ["shm/rate/4K", "tcp/rate/4K", "ucx/rate/4K"])
        self.assertIn("shm/latency/64K+64", names("shm/latency"))
        self.assertNotIn("shm/latency-used/8", names("shm/latency"))

    def test_every_pattern_must_match(self) -> None:
        with self.assertRaisesRegex(BenchError, "latncy"):
            names("start", "shm/latncy")

    def test_threads_fill_the_cpus(self) -> None:
        rows = catalog.select(catalog.all_rows(12), ["threads/pairs-*/6"])
        self.assertEqual([(r.job.ranks, r.job.threads) for r in rows], [(12, 0), (2, 6), (2, 6)])
        self.assertEqual(catalog.counts_up_to(12), [1, 2, 4, 8, 12])
        self.assertEqual(catalog.counts_up_to(0), [1])


class Recognition(unittest.TestCase):
    def test_families(self) -> None:
        for text, identity in (
            ("Intel(R) MPI Library 2021.18.1 for Linux* OS", Identity(Family.INTEL, "2021.18.1")),
            ("Open MPI v4.1.4, package: Debian OpenMPI", Identity(Family.OPEN_MPI, "4.1.4")),
            ("MVAPICH Version:  4.1\n", Identity(Family.MVAPICH, "4.1")),
            (
                "MPICH Version: 5.0.2\nMPICH Device:   ch4:ucx ofi\n",
                Identity(Family.MPICH, "5.0.2", "ch4:ucx ofi"),
            ),
            (
                "MPICH Version:\t4.0.2\nMPICH Device:\tch4:mep\nMEP Version:\t0.1.0\n",
                Identity(Family.MEP, "0.1.0", "ch4:mep"),
            ),
        ):
            self.assertEqual(libraries.identify(text), identity)
        with self.assertRaisesRegex(BenchError, "Other MPI"):
            libraries.identify("Other MPI 1.0")

    def test_the_wrappers_compiler_is_dropped(self) -> None:
        flags = libraries.link_flags('x86_64-cc -I"/a b/include" -L"/a b/lib" -lmpi\n')
        self.assertEqual(
            flags[:4], ("-I/a b/include", "-L/a b/lib", "-lmpi", "-Wl,-rpath,/a b/lib")
        )

    def test_places(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch).resolve()
            for file in ("a/bin/mpicc", "a/bin/mpirun", "b/bin/mpirun"):
                (top / file).parent.mkdir(parents=True, exist_ok=True)
                (top / file).touch(0o755)
            self.assertEqual(libraries.installations_under(top), [Installation(top / "a")])
            for env in ({"PATH": f"{top}/b/bin:{top}/a/bin"}, {"I_MPI_ROOT": f"{top}/a"}):
                found = [i.prefix for i in libraries.usual_installations(env) if not i.suffix]
                self.assertEqual(found, [top / "a"])


class Launching(unittest.TestCase):
    MPICH = Identity(Family.MPICH, "5.0.2", "ch4:ucx ofi")

    def test_the_callers_tuning_is_dropped(self) -> None:
        mep = Identity(Family.MEP, "0.1.0")
        command, env = started(mep, Job("sweep"), MEP_WAIT="spin", SLURM_NODELIST="n1", HOME="/h")
        self.assertEqual(command, "/opt/peer/bin/mpirun -np 2")
        self.assertEqual(env, launch.LOOPBACK | {"HOME": "/h", "OMP_NUM_THREADS": "1"})

    def test_every_family_stays_on_loopback(self) -> None:
        for family in Family:
            _, env = started(Identity(family, "5"), Job("sweep", network=True), FI_TCP_IFACE="eth0")
            chosen = {v for k, v in env.items() if k.endswith(("IFACE", "DEVICES", "if_include"))}
            self.assertEqual(chosen, {"lo"}, family)

    def test_mep_is_held_to_tcp_like_the_peers(self) -> None:
        _, settings = started(Identity(Family.MEP, "1"), Job("sweep", network=True))
        self.assertEqual(settings["FI_PROVIDER"], "net,tcp")

    def test_a_peer_without_ucx_has_no_rows_over_it(self) -> None:
        for device, can in (("ch4:ofi", False), ("ch4:ucx ofi", True)):
            identity = Identity(Family.MPICH, "5", device)
            library = Library("peer", Installation(Path()), identity, Path(), ())
            self.assertEqual(launch.can_run(library, Job("sweep", network=True, ucx=True)), can)
            self.assertTrue(launch.can_run(library, Job("sweep", network=True)))

    def test_no_network_is_polled_on_one_node(self) -> None:
        self.assertEqual(started(self.MPICH, Job("sweep"))[1]["UCX_TLS"], "self,sm")
        for version, expected in (("4.1.4", "self,vader"), ("5.0.11", "self,sm")):
            _, env = started(Identity(Family.OPEN_MPI, version), Job("sweep"))
            self.assertEqual(env["OMPI_MCA_btl"], expected)

    def test_threads_are_not_bound_to_one_core(self) -> None:
        self.assertIn("-bind-to core", started(self.MPICH, Job("sweep"))[0])
        self.assertIn("-bind-to none", started(self.MPICH, Job("sweep", 1, 2))[0])


class Arguments(unittest.TestCase):
    def test_bad_ones_are_explained(self) -> None:
        for arguments, message in (
            (["--rounds", "0"], "not a whole number above 0"),
            (["--threads", "1,x"], "'x' is not a whole number"),
            (["--seconds", "nan"], "not a number of seconds"),
            (["--peer", "intel"], "is not NAME=PREFIX"),
            (["--prefix", f"{os.devnull}/mep"], "run maint/setup"),
            (["--prefix", str(COMMAND.parent)], "has no bin/mpicc"),
            (["--prefix", str(COMMAND.parent), "--peers", os.devnull], "is not a directory"),
            (["nothing"], "no row matches 'nothing'"),
        ):
            command = [sys.executable, str(COMMAND), *arguments]
            done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
            self.assertEqual(done.returncode, 2, arguments)
            self.assertIn(message, done.stderr)
