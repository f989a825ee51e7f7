"""The events that every program counts, and the proof that it does."""

import mmap
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .session import BenchError
from .tracefs import tracepoint_id

PERF_TYPE_SOFTWARE = 1
PERF_TYPE_TRACEPOINT = 2
# Longer than the 100 ms for which scrapes share a reading.
FRESH_READING_SECONDS = 0.15

# event name -> CPU -> count
Counts = dict[str, dict[int, float]]


@dataclass(frozen=True)
class Event:
    name: str
    software_config: int | None = None

    @property
    def is_tracepoint(self) -> bool:
        return self.software_config is None

    @property
    def identifier(self) -> str:
        return re.sub(r"\W", "_", self.name)

    def type_and_config(self) -> tuple[int, int]:
        if self.software_config is None:
            return PERF_TYPE_TRACEPOINT, tracepoint_id(self.name)
        return PERF_TYPE_SOFTWARE, self.software_config


# None needs a hardware PMU. The software events are the five that node_exporter exports. No tracepoint fires on every
# system call or packet, since the cost of counting those would be charged to the program that is being measured.
EVENTS = (
    Event("page-faults", 2),
    Event("context-switches", 3),
    Event("cpu-migrations", 4),
    Event("minor-faults", 5),
    Event("major-faults", 6),
    Event("sched:sched_wakeup"),
    Event("sched:sched_switch"),
    Event("sched:sched_process_fork"),
    Event("sched:sched_process_exec"),
    Event("sched:sched_process_exit"),
    Event("sched:sched_process_wait"),
    Event("sched:sched_wakeup_new"),
    Event("sched:sched_migrate_task"),
    Event("signal:signal_generate"),
    Event("signal:signal_deliver"),
)


def online_cpus() -> list[int]:
    cpus: list[int] = []
    for span in Path("/sys/devices/system/cpu/online").read_text().split(","):
        first, _, last = span.partition("-")
        cpus.extend(range(int(first), int(last or first) + 1))
    return cpus


def cause_migration() -> None:
    allowed = os.sched_getaffinity(0)
    try:
        for cpu in sorted(allowed)[:2]:
            os.sched_setaffinity(0, {cpu})
    finally:
        os.sched_setaffinity(0, allowed)


def cause_major_fault() -> None:
    # /tmp is often in memory, where no page can be evicted.
    with tempfile.TemporaryFile(dir="/var/tmp", buffering=0) as file:
        file.write(b"x" * mmap.PAGESIZE)
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as page:
            page.read_byte()


def cause_fork_exec_and_signal() -> None:
    subprocess.run(["sh", "-c", "trap : USR1; kill -USR1 $$"], check=True)


def verify_counting(program: str, events: Sequence[Event], read: Callable[[], Counts]) -> None:
    """Cause every event, and see that the program has just these events, on every CPU, and that each one rises."""
    before = read()
    cause_migration()
    cause_major_fault()
    cause_fork_exec_and_signal()
    time.sleep(FRESH_READING_SECONDS)
    after = read()

    if extra := after.keys() - {event.name for event in events}:
        raise BenchError(f"{program} counts more than the others, which is unfair to it: {', '.join(sorted(extra))}")
    cpus = online_cpus()
    for event in events:
        if sorted(after.get(event.name, {})) != cpus:
            raise BenchError(f"{program} does not count {event.name} on every CPU")
        if sum(after[event.name].values()) <= sum(before.get(event.name, {}).values()):
            raise BenchError(f"{program} did not see {event.name} happen")
