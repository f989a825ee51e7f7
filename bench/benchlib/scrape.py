"""The cost of serving /metrics, against node_exporter's perf collector."""

import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from . import programs
from .events import EVENTS, verify_counting
from .process import PATIENCE_SECONDS, installed, output_of
from .programs import Exporter
from .report import Comparison, Row
from .session import BenchError, Session

INTERVAL_MS = 1000
SCRAPE_PERIOD_MS = 200
# Enough for Go's heap to reach its steady size, so that the peer does not pay for touching new pages.
WARM_UP_SCRAPES = 300
WRK_CONNECTIONS = 4


@dataclass(frozen=True)
class Costs:
    lone_us: float
    lone_gzip_us: float
    loaded_us: float
    private_mb: float


def lone_scrape_us(exporter: Exporter, encoding: str, seconds: int) -> float:
    """All the CPU time of the span, whether spent in a scrape or between two, over the scrapes."""
    period = SCRAPE_PERIOD_MS / 1000
    scrapes = seconds * 1000 // SCRAPE_PERIOD_MS
    for _ in range(WARM_UP_SCRAPES):
        exporter.client.scrape(encoding)
    time.sleep(period)

    before = exporter.process.cpu_ns()
    start = time.monotonic()
    for done in range(1, scrapes + 1):
        exporter.client.scrape(encoding)
        time.sleep(max(0.0, start + done * period - time.monotonic()))
    return (exporter.process.cpu_ns() - before) / scrapes / 1000


def loaded_scrape_us(exporter: Exporter, seconds: int) -> float:
    command = [installed("wrk"), "-t1", f"-c{WRK_CONNECTIONS}", f"-d{seconds}s", exporter.client.url]
    before = exporter.process.cpu_ns()
    output = output_of(command, seconds + PATIENCE_SECONDS)
    spent = exporter.process.cpu_ns() - before
    requests = re.search(r"\b([1-9]\d*) requests in", output)
    if not requests or "Non-2xx" in output or "Socket errors" in output:
        raise BenchError(f"{exporter.process.name} failed under wrk:\n{output}")
    return spent / int(requests[1]) / 1000


def measure(program: AbstractContextManager[Exporter], seconds: int) -> Costs:
    with program as exporter:
        verify_counting(exporter.process.name, EVENTS, exporter.counts)
        lone = lone_scrape_us(exporter, "identity", seconds)
        lone_gzip = lone_scrape_us(exporter, "gzip", seconds) if exporter.compresses else lone
        loaded = loaded_scrape_us(exporter, seconds)
        return Costs(lone, lone_gzip, loaded, exporter.process.private_bytes() / 1e6)


def compare(session: Session) -> Comparison:
    ours, peer, bare = session.interleave("scrape", [
        lambda: measure(programs.perfstatd(session, EVENTS, INTERVAL_MS), session.seconds),
        lambda: measure(programs.node_exporter(EVENTS), session.seconds),
        lambda: measure(programs.bare(session, EVENTS, INTERVAL_MS), session.seconds),
    ])

    def row(title: str, unit: str, target: int, figure: Callable[[Costs], float]) -> Row:
        return Row(title, unit, target, "node_exporter", [*map(figure, ours)], [*map(figure, peer)],
                   [*map(figure, bare)])

    return Comparison(
        rows=[
            row("CPU a lone scrape", "us", 4, lambda costs: costs.lone_us),
            row("CPU a lone scrape, gzip", "us", 4, lambda costs: costs.lone_gzip_us),
            row("CPU a scrape under wrk", "us", 10, lambda costs: costs.loaded_us),
            row("private memory", "MB", 4, lambda costs: costs.private_mb),
        ],
        notes=[
            f"Scrapes: {len(EVENTS)} events by CPU. Lone ones come every {SCRAPE_PERIOD_MS} ms on one connection; "
            f"wrk has {WRK_CONNECTIONS} connections and no gzip.",
            "Under wrk, perfstatd and bare read the counters once in 100 ms, and node_exporter for every scrape.",
            "bare never compresses, so its gzip row repeats the plain one. Memory is Pss_Anon after all the scrapes.",
        ])
