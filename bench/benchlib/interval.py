"""The cost of an interval, against perf stat."""

import time
from contextlib import AbstractContextManager

from . import programs
from .events import EVENTS, verify_counting
from .programs import Exporter, PerfStat
from .report import Comparison, Row
from .session import BenchError, Session

INTERVAL_MS = 10
INTERVAL_EVENTS = EVENTS[:8]
WARM_UP_SECONDS = 0.5


def interval_us(program: AbstractContextManager[Exporter | PerfStat], seconds: int) -> float:
    """CPU time over the intervals that really ended: perf's timer drifts, and any timer may miss a beat."""
    with program as counter:
        verify_counting(counter.process.name, INTERVAL_EVENTS, counter.counts)
        time.sleep(WARM_UP_SECONDS)

        # Asking for the number of intervals costs CPU time, so it stays outside the measured span.
        intervals_before = counter.intervals()
        cpu_before = counter.process.cpu_ns()
        time.sleep(seconds)
        spent = counter.process.cpu_ns() - cpu_before
        intervals = counter.intervals() - intervals_before
        if intervals == 0:
            raise BenchError(f"{counter.process.name} ended no interval")
        return spent / intervals / 1000


def compare(session: Session) -> Comparison:
    ours, peer, bare = session.interleave("interval", [
        lambda: interval_us(programs.perfstatd(session, INTERVAL_EVENTS, INTERVAL_MS), session.seconds),
        lambda: interval_us(programs.perf_stat(INTERVAL_EVENTS, INTERVAL_MS), session.seconds),
        lambda: interval_us(programs.bare(session, INTERVAL_EVENTS, INTERVAL_MS), session.seconds),
    ])
    return Comparison(
        rows=[Row("CPU an interval", "us", 5, "perf stat", ours, peer, bare)],
        notes=[f"Intervals: {len(INTERVAL_EVENTS)} events in one group; the peer is perf stat -a -A -I {INTERVAL_MS}, "
               "with buffered output to memory."])
