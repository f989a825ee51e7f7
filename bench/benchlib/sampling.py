"""Samples to folded stacks, from recordings and live, against perf record and perf report."""

import json
import os
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from .process import Cost, Process, cost_of, installed, output_of, running
from .programs import SERVING
from .report import Comparison, Row, aligned
from .session import BenchError, Session

SAMPLES = 300_000
FREQUENCY = 20_000
CPUS = min(os.cpu_count() or 1, 2)
CPU_LIST = f"0-{CPUS - 1}"
SOURCE = str(Path(__file__).parents[1] / "bare.c")


def workloads(session: Session) -> dict[str, list[str]]:
    def forever(command: str) -> list[str]:
        return ["sh", "-c", f'while :; do {command}; done', SOURCE]

    return {
        "deep stacks": [session.built("bench/calls")],
        "clang": forever(f'{installed("clang")} -D_GNU_SOURCE -O2 -c "$0" -o /dev/null'),
        "fork-heavy": forever('echo "int x;" | gcc -xc -c - -o /dev/null; sed 1q "$0" | sort | uniq >/dev/null'),
    }


@contextmanager
def busy(command: Sequence[str], cpus: int = CPUS) -> Iterator[None]:
    with ExitStack() as stack:
        for cpu in range(cpus):
            child = stack.enter_context(subprocess.Popen(["taskset", "-c", str(cpu), *command], start_new_session=True))
            stack.callback(os.killpg, child.pid, signal.SIGKILL)
        yield


def perf_record(path: Path, seconds: float) -> list[str]:
    return [installed("perf"), "record", "-N", "-g", "-C", CPU_LIST, "-e", "cpu-clock", "-F", str(FREQUENCY), "-o",
            str(path), "sleep", str(seconds)]


def perf_folded(path: Path) -> list[str]:
    return [installed("perf"), "report", "-i", str(path), "--stdio", "--no-children", "--no-inline", "-g", "folded"]


def reading(session: Session, path: Path, *arguments: str) -> list[str]:
    return [session.built("cli/perfstatctl"), "--input", str(path), *arguments]


def count_samples(session: Session, path: Path) -> int:
    return int(json.loads(output_of(reading(session, path, "--json", "samples")))["samples"])


def write_tenfold(path: Path, target: Path) -> None:
    """The records ten times over. The table of sections after them moves, and so do the sections."""
    content = path.read_bytes()
    start, size = struct.unpack_from("<QQ", content, 40)
    count = int.from_bytes(content[72:104], "little").bit_count()
    end = start + size
    with target.open("wb") as file:
        file.write(content[:48] + struct.pack("<Q", 10 * size) + content[56:start])
        file.writelines([content[start:end]] * 10)
        file.writelines(struct.pack("<QQ", offset + 9 * size, length)
                        for offset, length in struct.iter_unpack("<QQ", content[end:end + 16 * count]))
        file.write(content[end + 16 * count:])


def cost_rows(title: str, peer_name: str, ours: Sequence[Cost], peer: Sequence[Cost], cpu_target: float,
              memory_target: float) -> list[Row]:
    return [Row(f"CPU {title}", "ms", cpu_target, peer_name, [c.cpu_ms for c in ours], [c.cpu_ms for c in peer]),
            Row("  its peak memory", "MB", memory_target, peer_name, [c.peak_mb for c in ours],
                [c.peak_mb for c in peer])]


def compare_replay(session: Session) -> Comparison:
    rows, notes = [], []
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        path, tenfold = Path(directory, "perf.data"), Path(directory, "tenfold.data")
        for name, command in workloads(session).items():
            with busy(command):
                output_of(perf_record(path, SAMPLES / FREQUENCY / CPUS))
            ours, peer = session.interleave(f"replay of {name}", [
                lambda: cost_of(reading(session, path, "profile")), lambda: cost_of(perf_folded(path))])
            rows += cost_rows(f"to folded stacks, {name}", "perf report", ours, peer, 4, 4)
            write_tenfold(path, tenfold)
            notes.append(f"Replay of {name}: {count_samples(session, path)} samples. With "
                         f"{count_samples(session, tenfold)}, the peak is "
                         f"{cost_of(reading(session, tenfold, 'profile')).peak_mb:.1f} MB.")
    return Comparison(rows, notes)


@contextmanager
def daemon(session: Session, configuration: str | None) -> Iterator[tuple[Process, list[str]]]:
    """The daemon, and the command that talks to it."""
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        options = ["--socket", f"{directory}/control"]
        command = [session.built("perfstatd"), *options, "--listen", "127.0.0.1:0"]
        if configuration:
            Path(directory, "bench.conf").write_text(configuration)
            command += ["--config", f"{directory}/bench.conf"]
        with running("perfstatd", command) as process:
            process.wait_for(SERVING)
            yield process, [session.built("cli/perfstatctl"), *options]


def our_sample_us(session: Session) -> float:
    """Of a daemon that has been running, and with the report."""
    sampler = f"[Sampler bench]\nEvent=cpu-clock\nFrequency={FREQUENCY}\nCPUs={CPU_LIST}\nBudget=100%\n"
    with daemon(session, sampler) as (process, control):
        time.sleep(0.5)
        output_of([*control, "profile"])
        before = json.loads(output_of([*control, "--json", "samples"]))["samples"]
        start = process.cpu_ns()
        time.sleep(session.seconds)
        client = cost_of([*control, "profile"])
        spent = process.cpu_ns() - start
        after = json.loads(output_of([*control, "--json", "samples"]))
        if after["lost"] > 0:
            raise BenchError(f"perfstatd lost {after['lost']} samples")
        return float((spent / 1000 + client.cpu_ms * 1000) / (after["samples"] - before))


def perfs_sample_us(session: Session) -> float:
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        path = Path(directory, "perf.data")
        spent = cost_of(perf_record(path, session.seconds)).cpu_ms + cost_of(perf_folded(path)).cpu_ms
        return spent * 1000 / count_samples(session, path)


def compare_live(session: Session) -> Comparison:
    rows = []
    for name, command in workloads(session).items():
        with busy(command):
            ours, peer = session.interleave(f"sampling of {name}", [lambda: our_sample_us(session),
                                                                    lambda: perfs_sample_us(session)])
        rows.append(Row(f"CPU a live sample, {name}", "us", 5, "perf record + report", ours, peer))
    return Comparison(rows, [f"Live samples: {FREQUENCY} Hz on {CPUS} CPUs with stacks, none lost, and one report of "
                             "folded stacks. The kernel's interrupts are in neither figure."])


def resident_mb(process: Process) -> float:
    statuses = (Path(f"/proc/{stat.pid}/status").read_text() for stat in process.family())
    return sum(int(status.partition("VmRSS:")[2].split()[0]) for status in statuses) * 1024 / 1e6


def measure_default(session: Session) -> None:
    rows, cpus = [], os.cpu_count() or 1
    for name, command in workloads(session).items():
        with busy(command, cpus), daemon(session, None) as (process, control):
            time.sleep(2)
            shares = []
            for _ in range(session.rounds):
                start = process.cpu_ns()
                time.sleep(session.seconds)
                shares.append((process.cpu_ns() - start) / (session.seconds * cpus * 1e7))
            output_of([*control, "top"])
            history = json.loads(output_of([*control, "--json", "status"]))["sample_history"]["max_bytes"]
            rows.append([name, f"{median(shares):.3f}%", "0.1%", f"{resident_mb(process):.1f} MB",
                         f"{process.private_bytes() / 1e6:.1f} MB", f"{history / 1e6:.1f} MB"])
    columns = [("the default configuration beside", "<"), ("of all CPUs", ">"), ("target", ">"), ("resident", ">"),
               ("private", ">"), ("history may add", ">")]
    print("\n".join(aligned(columns, rows)))
