"""How long control takes: adding a group, a reload that changes nothing, and perfstatctl status."""

import ctypes
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import programs, report
from .events import EVENTS, PERF_TYPE_TRACEPOINT, online_cpus
from .process import PATIENCE_SECONDS, Process
from .session import BenchError, Session
from .tracefs import tracepoint_id
from .varlink import Varlink

INTERVAL_MS = 1000
TRIALS_A_ROUND = 10
ADD_TARGET_MS = 20
STATUS_TARGET_MS = 10
PROCESS_THREADS = 8
# No other group has these, so each trial pays for registering them with the kernel.
TRACEPOINTS = ("syscalls:sys_enter_sched_yield", "syscalls:sys_exit_sched_yield")
# Closing a tracepoint event takes about 70 ms, and an open that comes meanwhile waits for it in the kernel.
CLOSE_SECONDS = 0.1

PERF_EVENT_OPEN_TRACEPOINT = "syscalls:sys_enter_perf_event_open"
PERF_EVENT_OPEN_NUMBERS = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319, "s390x": 331}
PERF_ATTR_SIZE_VER0 = 64

COLUMNS = (("control", "<"), ("time", ">"), ("", "<"), ("target", ">"), ("", "<"))


@dataclass(frozen=True)
class Timing:
    title: str
    times_ms: Sequence[float]
    target_ms: int | None

    def cells(self) -> list[str]:
        verdict = ["", ""] if self.target_ms is None else [
            f"{self.target_ms} ms", "met" if median(self.times_ms) < self.target_ms else "missed"]
        return [self.title, *report.figure(self.times_ms, "ms"), *verdict]


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def event_descriptors(process: Process) -> set[Path]:
    found = set()
    for member in process.family():
        for path in Path(f"/proc/{member.pid}/fd").iterdir():
            try:
                if "perf_event" in os.readlink(path):
                    found.add(path)
            except FileNotFoundError:
                pass
    return found


def count_opens_of(thread: int) -> int:
    """A descriptor that counts the thread's calls of perf_event_open()."""
    number = PERF_EVENT_OPEN_NUMBERS.get(os.uname().machine)
    if number is None:
        raise BenchError(f"the number of perf_event_open() on {os.uname().machine} is not known")
    attr = struct.pack("IIQ", PERF_TYPE_TRACEPOINT, PERF_ATTR_SIZE_VER0, tracepoint_id(PERF_EVENT_OPEN_TRACEPOINT))
    fd: int = ctypes.CDLL(None, use_errno=True).syscall(
        ctypes.c_long(number), ctypes.create_string_buffer(attr, PERF_ATTR_SIZE_VER0),
        *map(ctypes.c_long, (thread, -1, -1, 0)))
    if fd < 0:
        raise BenchError(f"cannot count perfstatd's opens: {os.strerror(ctypes.get_errno())}")
    return fd


@contextmanager
def counting_opens(process: Process) -> Iterator[Callable[[], int]]:
    """Descriptor numbers would not show a reopened event, since the kernel hands the same ones out again."""
    with ExitStack() as stack:
        fds = []
        for member in process.family():
            for thread in os.listdir(f"/proc/{member.pid}/task"):
                fds.append(count_opens_of(int(thread)))
                stack.callback(os.close, fds[-1])
        yield lambda: sum(struct.unpack("Q", os.read(fd, 8))[0] for fd in fds)


@contextmanager
def idle_threads(count: int) -> Iterator[None]:
    done = threading.Event()
    for _ in range(count):
        threading.Thread(target=done.wait).start()
    try:
        yield
    finally:
        done.set()


def add_ms(process: Process, control: Varlink, events: Sequence[str], *settings: str) -> float:
    """From sending Add until a fresh summary has a count above zero of each of the group's events."""
    def counts() -> bool:
        os.sched_yield()
        summary = control.call("Report", name="summary", query=["group=trial", "fresh=yes"])["report"]
        rows = summary["groups"]["trial"]["rows"]
        return all(any(row["counts"].get(event) for row in rows) for event in events)

    def add() -> None:
        control.call("Add", type="group", name="trial", settings=[f"Events={' '.join(events)}", *settings])
        wait_until(counts, "the added group does not count", 0)

    before = len(event_descriptors(process))
    spent = elapsed_ms(add)
    control.call("Remove", type="group", name="trial")
    wait_until(lambda: len(event_descriptors(process)) == before, "the removed group keeps descriptors", 0.01)
    if any(event in TRACEPOINTS for event in events):
        time.sleep(CLOSE_SECONDS)
    return spent


def wait_until(condition: Callable[[], bool], complaint: str, pause_seconds: float) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(complaint)
        time.sleep(pause_seconds)


def reload_ms(process: Process, control: Varlink, trials: int) -> list[float]:
    with counting_opens(process) as opens:
        before = event_descriptors(process)
        times = [elapsed_ms(lambda: control.call("Reload")) for _ in range(trials)]
        if opens() != 0 or event_descriptors(process) != before:
            raise BenchError(f"{trials} reloads that changed nothing opened {opens()} events, or closed some")
        control.call("Add", type="group", name="proof", settings=["Events=cpu-clock"])
        control.call("Remove", type="group", name="proof")
        if opens() < len(online_cpus()):
            raise BenchError("the count of perfstatd's opens misses those of an added group")
    return times


def run_ms(command: list[str]) -> float:
    def run() -> None:
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        if status := os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)[1]:
            raise BenchError(f"{command[0]} ended with status {os.waitstatus_to_exitcode(status)}")

    return elapsed_ms(run)


def measure(session: Session) -> None:
    trials = range(session.rounds * TRIALS_A_ROUND)
    perfstatctl = session.built("perfstatctl")
    with (programs.controlled_perfstatd(session, EVENTS, INTERVAL_MS) as (exporter, socket),
          closing(Varlink(socket)) as control, idle_threads(PROCESS_THREADS - 1)):
        daemon = exporter.process
        clocks = ("cpu-clock", "task-clock")
        timings = [
            Timing("add 2 software events", [add_ms(daemon, control, clocks) for _ in trials], ADD_TARGET_MS),
            Timing("add 2 tracepoints", [add_ms(daemon, control, TRACEPOINTS) for _ in trials], ADD_TARGET_MS),
            Timing(f"add 2 events of a process with {PROCESS_THREADS} threads",
                   [add_ms(daemon, control, clocks, f"Process={os.getpid()}") for _ in trials], ADD_TARGET_MS),
            Timing("perfstatctl status", [run_ms([perfstatctl, "--socket", socket, "status"]) for _ in trials],
                   STATUS_TARGET_MS),
            Timing("perfstatctl --version", [run_ms([perfstatctl, "--version"]) for _ in trials], None),
            Timing("a reload that changes nothing", reload_ms(daemon, control, len(trials)), None),
        ]
    print(*report.aligned(COLUMNS, [timing.cells() for timing in timings]), "",
          f"Median (least-most) of {len(trials)} trials in wall time, beside a group of {len(EVENTS)} events.",
          "An add lasts until a fresh summary shows each event above zero; perfstatctl from its spawn to its exit.",
          "The reloads made no call of perf_event_open(), in the daemon or its opener, and closed no event.",
          sep="\n", flush=True)
