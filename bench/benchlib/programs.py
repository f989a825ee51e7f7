"""How to start each measured program on a list of events, and how to read what it counted."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .client import Client
from .events import Counts, Event, online_cpus
from .process import Process, installed, output_of, running
from .session import BenchError, Session
from .tracefs import with_tracefs

NODE_EXPORTER_NAMES = ("prometheus-node-exporter", "node_exporter")
SERVING = r"Serving http://(\S+)/metrics"


@dataclass(frozen=True)
class Exporter:
    process: Process
    client: Client
    event_of_family: dict[str, str]
    compresses: bool = True

    def counts(self) -> Counts:
        counts: Counts = defaultdict(dict)
        for family, cpu, value in re.findall(r'^(\w+)\{cpu="(\d+)"\} (\S+)$', self.client.scrape(), re.M):
            counts[self.event_of_family.get(family, family)][int(cpu)] = float(value)
        return counts

    def intervals(self) -> int:
        return int(self.client.value(f"{self.process.name}_intervals_total"))


@dataclass(frozen=True)
class PerfStat:
    process: Process
    n_events: int

    def counts(self) -> Counts:
        counts: Counts = defaultdict(lambda: defaultdict(float))
        for cpu, count, event in re.findall(r"^ *[\d.]+ +CPU(\d+) +(\d+) +(\S+) .*\n", self.process.log(), re.M):
            counts[event][int(cpu)] += int(count)
        return counts

    def intervals(self) -> int:
        # Parsing every row would take long enough for more intervals to pass.
        return self.process.log().count(f" CPU{online_cpus()[0]} ") // self.n_events


@contextmanager
def serving(name: str, command: Sequence[str], address_pattern: str, event_of_family: dict[str, str],
            compresses: bool = True) -> Iterator[Exporter]:
    with running(name, command) as process, closing(Client(process.wait_for(address_pattern)[1])) as client:
        yield Exporter(process, client, event_of_family, compresses)


def perfstatd_family(event: Event) -> str:
    return f"perf_{event.identifier}_total"


def node_exporter_family(event: Event) -> str:
    return f"node_perf_{event.identifier}" + ("" if event.is_tracepoint else "_total")


def verify_opener_is_counted(process: Process) -> None:
    """Costs are summed over a program's descendants, so an opener that is not among them would be free."""
    if len(process.family()) < 2:
        raise BenchError("perfstatd's opener is not among the processes that are measured")


@contextmanager
def controlled_perfstatd(session: Session, events: Sequence[Event],
                         interval_ms: int) -> Iterator[tuple[Exporter, str]]:
    """The daemon and the path of its control socket."""
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        # The daemon reloads its file after it has given up root.
        Path(directory).chmod(0o755)
        config, socket = Path(directory, "bench.conf"), str(Path(directory, "control"))
        config.write_text(f"[Daemon]\nInterval={interval_ms}ms\nMetricsBy=cpu\n\n"
                          f"[Group bench]\nCPUs=all\nEvents={' '.join(event.name for event in events)}\n")
        config.chmod(0o644)
        command = [session.built("perfstatd"), "--config", str(config), "--listen", "127.0.0.1:0", "--socket", socket]
        with serving("perfstatd", command, SERVING, {perfstatd_family(e): e.name for e in events}) as exporter:
            verify_opener_is_counted(exporter.process)
            yield exporter, socket


@contextmanager
def perfstatd(session: Session, events: Sequence[Event], interval_ms: int) -> Iterator[Exporter]:
    with controlled_perfstatd(session, events, interval_ms) as (exporter, _):
        yield exporter


@contextmanager
def bare(session: Session, events: Sequence[Event], interval_ms: int) -> Iterator[Exporter]:
    command = [session.built("bench/bare"), str(interval_ms)]
    for event in events:
        command += [perfstatd_family(event), *map(str, event.type_and_config())]
    with serving("bare", command, SERVING, {perfstatd_family(e): e.name for e in events}, compresses=False) as exporter:
        yield exporter


@contextmanager
def node_exporter(events: Sequence[Event]) -> Iterator[Exporter]:
    program = installed(*NODE_EXPORTER_NAMES)
    command = [program, "--web.listen-address=127.0.0.1:0", "--web.disable-exporter-metrics",
               "--collector.disable-defaults", "--collector.perf",
               f"--collector.perf.cpus={','.join(map(str, online_cpus()))}",
               *(f"--collector.perf.tracepoint={event.name}" for event in events if event.is_tracepoint)]
    # Older releases lack these flags, and count every hardware event that the machine has.
    if "disable-hardware-profilers" in output_of([program, "--help"]):
        command += ["--collector.perf.disable-hardware-profilers", "--collector.perf.disable-cache-profilers"]
    with serving("node_exporter", with_tracefs(command), r'"Listening on" address=(\S+)\s',
                 {node_exporter_family(e): e.name for e in events}) as exporter:
        yield exporter


@contextmanager
def perf_stat(events: Sequence[Event], interval_ms: int) -> Iterator[PerfStat]:
    # With --log-fd perf buffers its output, which is cheaper for it than writing to stderr in pieces.
    group = "{" + ",".join(event.name for event in events) + "}"
    command = [installed("perf"), "stat", "-a", "-A", "-I", str(interval_ms), "-e", group, "--log-fd", "1"]
    with running("perf stat", with_tracefs(command)) as process:
        process.wait_for(r" CPU\d+ ")
        yield PerfStat(process, len(events))
