"""Start and stop a program, and account for it together with its descendants."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .session import BenchError

PATIENCE_SECONDS = 30
NS_PER_TICK = 10**9 // os.sysconf("SC_CLK_TCK")
CPUCLOCK_SCHED = 2


@dataclass(frozen=True)
class Stat:
    pid: int
    parent: int
    reaped_children_ns: int


def all_processes() -> Iterator[Stat]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            yield Stat(int(pid), int(fields[1]), (int(fields[13]) + int(fields[14])) * NS_PER_TICK)


def cpu_clock(pid: int) -> int:
    """The id that clock_getcpuclockid() gives, which Python does not wrap. It covers exited threads too."""
    return (~pid << 3) | CPUCLOCK_SCHED


@dataclass(frozen=True)
class Process:
    name: str
    child: "subprocess.Popen[bytes]"
    output: IO[bytes]

    def log(self) -> str:
        # pread leaves alone the offset that the child writes at.
        fd = self.output.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def check_alive(self) -> None:
        if self.child.poll() is not None:
            raise BenchError(f"{self.name} ended with status {self.child.returncode}:\n{self.log()[-2000:]}")

    def wait_for(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (match := re.search(pattern, self.log())):
            self.check_alive()
            if time.monotonic() > deadline:
                raise BenchError(f"{self.name} did not start:\n{self.log()[-2000:]}")
            time.sleep(0.02)
        return match

    def family(self) -> list[Stat]:
        self.check_alive()
        processes = list(all_processes())
        children = defaultdict(list)
        for stat in processes:
            children[stat.parent].append(stat)
        members = [stat for stat in processes if stat.pid == self.child.pid]
        for member in members:
            members.extend(children[member.pid])
        return members

    def cpu_ns(self) -> int:
        """CPU time of all threads and descendants. Only for one that has been reaped is it rounded to ticks."""
        return sum(time.clock_gettime_ns(cpu_clock(stat.pid)) + stat.reaped_children_ns for stat in self.family())

    def private_bytes(self) -> int:
        total = 0
        for stat in self.family():
            match = re.search(r"^Pss_Anon: +(\d+) kB", Path(f"/proc/{stat.pid}/smaps_rollup").read_text(), re.M)
            if not match:
                raise BenchError("this kernel does not report Pss_Anon")
            total += int(match[1]) * 1024
        return total


@contextmanager
def running(name: str, command: Sequence[str]) -> Iterator[Process]:
    # Output goes to memory, so that a program which prints its results pays for no disk.
    with tempfile.TemporaryFile(dir="/dev/shm") as output:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                 env={**os.environ, "LC_ALL": "C"}, start_new_session=True)
        try:
            yield Process(name, child, output)
        finally:
            child.terminate()
            try:
                child.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()


def installed(*names: str) -> str:
    """The path of a program that goes by one of these names."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise BenchError(f"{names[0]} is not installed")


def output_of(command: Sequence[str], timeout: float = PATIENCE_SECONDS) -> str:
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{command[0]} did not end within {timeout} s") from error
    if result.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {result.returncode}: {result.stdout.strip()}")
    return result.stdout


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    peak_mb: float


def cost_of(command: Sequence[str]) -> Cost:
    """Runs it to its end. Through GNU time, since a child of this process would start with this one's peak."""
    with tempfile.TemporaryFile(dir="/dev/shm") as output, tempfile.NamedTemporaryFile("r") as peak:
        child = subprocess.Popen([installed("time"), "-o", peak.name, "-f", "%M", *command], stdin=subprocess.DEVNULL,
                                 stdout=output, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode != 0:
            raise BenchError(f"{' '.join(command)} failed")
        return Cost((usage.ru_utime + usage.ru_stime) * 1000, int(peak.read()) * 1024 / 1e6)
