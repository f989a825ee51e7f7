"""The cost of counting by cgroup, against perf stat --for-each-cgroup."""

import os
import re
import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from .process import Process, installed, output_of, running
from .report import aligned
from .sampling import daemon
from .session import BenchError, Session

EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"
SIZES = (2, 100, 500, 5000)
PERFS_LARGEST = 500
INTERVAL_MS = 250


@contextmanager
def cgroups(count: int) -> Iterator[Path]:
    mounts = re.findall(r"^\S+ (\S+) cgroup2 rw", Path("/proc/self/mounts").read_text(), re.M)
    if not mounts:
        raise BenchError("needs the cgroup v2 hierarchy")
    root = Path(mounts[0], f"perfstatd-bench-{os.getpid()}")
    with ExitStack() as stack:
        for directory in (root, *(root / f"g{number}" for number in range(count))):
            directory.mkdir()
            stack.callback(directory.rmdir)
        yield root
        time.sleep(0.1)


def switch_ns(session: Session, root: Path, other: str) -> float:
    """The least of several runs, since noise only adds."""
    command = [session.built("bench/switches"), f"{root}/g0/cgroup.procs", f"{root}/{other}/cgroup.procs"]
    return min(float(output_of(command)) for _ in range(2 * session.rounds))


def figures(session: Session, root: Path, process: Process, bare: list[float]) -> list[str]:
    time.sleep(1)
    spent = []
    for _ in range(session.rounds):
        start = process.cpu_ns()
        time.sleep(1)
        spent.append((process.cpu_ns() - start) * INTERVAL_MS / 1e9)
    added = [switch_ns(session, root, other) - base for other, base in zip(("g1", "g0"), bare)]
    descriptors = sum(len(os.listdir(f"/proc/{stat.pid}/fd")) for stat in process.family())
    return [*(f"{ns:.0f} ns" for ns in added), f"{median(spent):.2f} ms", str(descriptors)]


def measure(session: Session) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    rows = []
    for count in SIZES:
        with cgroups(count) as root:
            bare = [switch_ns(session, root, other) for other in ("g1", "g0")]
            with daemon(session, f"[Daemon]\nInterval={INTERVAL_MS}ms\n[Group units]\nEvents={EVENTS}\n"
                                 f"Cgroups=/{root.name}/*\nMaxCgroups={max(count, 1000)}\n") as (process, control):
                if "failed" in output_of([*control, "status"]):
                    raise BenchError("the group does not count")
                rows.append([str(count), "perfstatd", *figures(session, root, process, bare)])
            if count <= PERFS_LARGEST:
                with running("perf", [installed("perf"), "stat", "-a", "-e", EVENTS, "-I", str(INTERVAL_MS), "-o",
                                      os.devnull, "--for-each-cgroup", f"{root.name}/g.*"]) as process:
                    rows.append(["", "perf stat", *figures(session, root, process, bare)])
    titles = ("cgroups", "", "added to a switch between", "within one", "CPU an interval", "descriptors")
    print("\n".join(aligned([(title, ">") for title in titles], rows)))
