"""What can be measured. A row is one number per library; rows of one job share a launch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from . import BenchError

K, M = 1 << 10, 1 << 20
# Libraries change protocol at powers of two, so a cliff shows one cache line above them.
ABOVE = 64
SIZES = sorted(
    [0, 1, 8, 64, 256, K, 2 * K, 4 * K, 256 * K, 512 * K, M, 4 * M, 16 * M, 64 * M, 256 * M]
    + [kib * K + extra for kib in (8, 16, 32, 64, 128) for extra in (0, ABOVE)]
)
RATE_SIZES = [size for size in SIZES if size <= 4 * K]
DEPTHS = [10, 100, 1000, 10_000, 100_000]


@dataclass(frozen=True)
class Job:
    program: str
    ranks: int = 2
    threads: int = 0  # in each rank; 0 asks for MPI_THREAD_SINGLE
    network: bool = False  # each rank counts as a node of its own
    ucx: bool = False  # and UCX carries the messages
    split: bool = False  # the library is promised one thread for each communicator
    topic: str = ""  # keeps launches apart, so that a crash in one spares the others
    stretch: int = 1  # how many times longer than usual a point is timed


@dataclass(frozen=True)
class Unit:
    name: str
    more_is_better: bool
    # From what the program printed, and the row's `work`.
    convert: Callable[[float, int], float]


MICROSECONDS = Unit("µs", False, lambda seconds, _: seconds * 1e6)
MILLISECONDS = Unit("ms", False, lambda seconds, _: seconds * 1e3)
BANDWIDTH = Unit("MB/s", True, lambda seconds, size: size / seconds / 1e6)
RATE = Unit("million messages/s", True, lambda seconds, streams: streams / seconds / 1e6)
CPU_SHARE = Unit("% of a CPU", False, lambda share, _: share * 100)
KIBIBYTES = Unit("KiB", False, lambda size, _: size / K)
MEBIBYTES = Unit("MiB", False, lambda size, _: size / M)
DESCRIPTORS = Unit("descriptors", False, lambda count, _: count)


@dataclass(frozen=True)
class Series:
    name: str
    title: str
    unit: Unit
    axis: str = "bytes"  # what its rows' labels are
    plotted: bool = False
    compared: bool = True  # if not, it is a cost of MEP's that needs no peer and no second round


@dataclass(frozen=True)
class Row:
    series: Series
    label: str
    job: Job
    case: str
    size: int
    work: int = 1  # bytes for a bandwidth, parallel streams for a rate

    @property
    def name(self) -> str:
        return f"{self.series.name}/{self.label}"

    @property
    def point(self) -> str:
        return f"{self.case}:{self.size}"


def size_label(size: int) -> str:
    if size < K:
        return str(size)
    unit, suffix = (M, "M") if size >= M else (K, "K")
    whole, rest = divmod(size, unit)
    return f"{whole}{suffix}" + (f"+{rest}" if rest else "")


def _by_size(series: Series, job: Job, case: str, sizes: Iterable[int]) -> Iterator[Row]:
    for size in sizes:
        yield Row(
            series, size_label(size), job, case, size, size if series.unit is BANDWIDTH else 1
        )


def _transport(name: str, where: str, job: Job, touches: Sequence[str]) -> Iterator[Row]:
    for used in touches:
        how = f"{where}, buffers {'written and read' if used else 'untouched'}"
        series = Series(f"{name}/latency{used}", f"Latency {how}", MICROSECONDS, plotted=True)
        yield from _by_size(series, job, f"pingpong{used}", SIZES)
        series = Series(f"{name}/bandwidth{used}", f"Bandwidth {how}", BANDWIDTH, plotted=True)
        yield from _by_size(series, job, f"stream{used}", SIZES[1:])
    series = Series(f"{name}/rate", f"Message rate {where}", RATE, plotted=True)
    yield from _by_size(series, job, "stream", RATE_SIZES)


def _node_extras() -> Iterator[Row]:
    job = Job("sweep")
    series = Series("shm/halo", "Exchange of two strided faces of 128-byte blocks", MICROSECONDS)
    yield from _by_size(series, job, "halo", [4 * K, 64 * K, M])
    title = "Latency from MPI_Alloc_mem memory, buffers written and read"
    series = Series("shm/alloc-mem", title, MICROSECONDS)
    yield from _by_size(series, job, "pingpong-alloc-mem", [4 * K, 64 * K, M, 16 * M])


def _patterns(cpus: int) -> Iterator[Row]:
    faces = [512, 4 * K, 64 * K]
    for case, title, sizes in (
        ("sendrecv", "MPI_Sendrecv with a neighbour", [8, 4 * K, 16 * K, 64 * K, M]),
        ("persistent", "Exchange of six faces by persistent requests", faces),
        ("partitioned", "Exchange of 16 partitions", faces),
        ("waitany", "Time for each of 2,048 receives that MPI_Waitany finishes", [64]),
        ("face", "Exchange of the most scattered face of a cube of 64³ doubles", [8]),
        ("particles", "Exchange of 4,096 scattered triples of doubles", [8]),
    ):
        series = Series(f"pattern/{case}", title, MICROSECONDS)
        yield from _by_size(series, Job("sweep", topic=case), case, sizes)
    series = Series("pattern/tcp-sendrecv", "MPI_Sendrecv with a neighbour over TCP", MICROSECONDS)
    yield from _by_size(series, Job("sweep", network=True), "sendrecv", [8, 64 * K, M])
    title = "Total rate to self, threads with a tag each on one communicator"
    series = Series("pattern/tags", title, RATE, "streams")
    for threads in counts_up_to(cpus):
        yield Row(series, str(threads), Job("sweep", 1, threads, stretch=5), "tags", 8, threads)


def _one_sided() -> Iterator[Row]:
    for created, window in (("", "MPI_Win_allocate"), ("-created", "MPI_Win_create")):
        job = Job("sweep", topic=window)
        for case, sizes in (("put", [8, 4 * K, M]), ("get", [8, 4 * K, M]), ("fetch-and-op", [8])):
            title = f"{case.capitalize()} and flush on one node, with {window}"
            series = Series(f"rma/{case}{created}", title, MICROSECONDS)
            yield from _by_size(series, job, case + created, sizes)


def _threads(kind: str, counts: Iterable[int]) -> Iterator[Row]:
    """N streams of 8-byte messages, each to itself or each between a pair of workers."""
    case, ranks, what = {"self": ("self", 1, "to self"), "pairs": ("stream", 2, "in pairs")}[kind]
    for streams in counts:
        # New threads may share a CPU for some time slices, until the scheduler spreads them.
        threaded = Job("sweep", ranks, streams, stretch=5)
        for name, who, job in (
            ("processes", "processes", replace(threaded, ranks=ranks * streams, threads=0)),
            ("threads", "threads", threaded),
            ("split", "threads under thread split", replace(threaded, split=True)),
        ):
            series = Series(f"threads/{kind}-{name}", f"Total rate {what}, {who}", RATE, "streams")
            yield Row(series, str(streams), job, case, 8, streams)


def _waiting() -> Iterator[Row]:
    for case, what in (("posted", "posted receives"), ("unexpected", "unexpected messages")):
        title = f"Time per message among {what}, matched in reverse order"
        series = Series(f"match/{case}", title, MICROSECONDS, "depth")
        yield from (Row(series, str(n), Job("match", topic=case), case, n) for n in DEPTHS)
    series = Series("start", "Launch to exit of an empty program", MILLISECONDS, "ranks")
    yield Row(series, "2", Job("empty"), "launch", 2)
    series = Series("idle", "An idle wait, with no setting", CPU_SHARE, "ms waited")
    yield Row(series, "500", Job("idle"), "wait", 500)


def _floods() -> Iterator[Row]:
    for name, where, network in (("shm", "on one node", False), ("tcp", "over TCP", True)):
        for case, call, size in (("send", "MPI_Send", K), ("isend", "MPI_Isend", 4 * K)):
            title = f"Growth of two ranks {where} in a flood of 400 MB by {call}"
            series = Series(f"flood/{name}-{case}", title, MEBIBYTES)
            yield from _by_size(series, Job("flood", network=network, topic=case), case, [size])


def _memory() -> Iterator[Row]:
    for kind, what, count, network in (
        ("communicator", "unused communicator", 1000, False),
        ("endpoint", "endpoint that one thread uses over libfabric", 4, True),
    ):
        job = Job("memory", network=network, topic=kind)
        for cost, title, unit in (
            ("bytes", "Resident memory", KIBIBYTES),
            ("descriptors", "Descriptors", DESCRIPTORS),
        ):
            case = f"{kind}-{cost}"
            series = Series(
                f"memory/{case}", f"{title} per {what}", unit, "mean of", compared=False
            )
            yield Row(series, str(count), job, case, count)
    title = "Shared memory on the node after all-to-all traffic"
    series = Series("memory/shared", title, KIBIBYTES, "ranks", compared=False)
    yield from (Row(series, str(n), Job("memory", n), "shared-bytes", n) for n in (8, 64))


def counts_up_to(most: int) -> list[int]:
    """The powers of two below `most`, and `most` itself."""
    return sorted({1 << n for n in range(most.bit_length())} | {max(most, 1)})


def all_rows(cpus: int, streams: Sequence[int] | None = None) -> list[Row]:
    return [
        *_transport("shm", "on one node", Job("sweep"), ["", "-used"]),
        *_node_extras(),
        *_transport("tcp", "over TCP", Job("sweep", network=True), [""]),
        *_transport("ucx", "over UCX on TCP", Job("sweep", network=True, ucx=True), [""]),
        *_patterns(cpus),
        *_one_sided(),
        *_threads("self", streams or counts_up_to(cpus)),
        *_threads("pairs", streams or counts_up_to(cpus // 2)),
        *_waiting(),
        *_floods(),
        *_memory(),
    ]


def select(rows: Sequence[Row], patterns: Sequence[str]) -> list[Row]:
    """A pattern is a glob on a row's name, or on a part of it that ends before a slash."""

    def matches(row: Row, pattern: str) -> bool:
        return fnmatchcase(row.name, pattern) or fnmatchcase(row.name, f"{pattern}/*")

    for pattern in patterns:
        if not any(matches(row, pattern) for row in rows):
            raise BenchError(f"no row matches '{pattern}'; --list shows their names")
    return [row for row in rows if not patterns or any(matches(row, p) for p in patterns)]


def by_series(rows: Iterable[Row]) -> dict[Series, list[Row]]:
    groups: dict[Series, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.series, []).append(row)
    return groups
