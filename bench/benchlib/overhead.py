"""How much slower a workload runs beside the default configuration than beside a paused daemon."""

import os
import subprocess
import time
from collections.abc import Callable
from statistics import median, quantiles

from .cgroups import cgroups
from .control import elapsed_ms
from .process import installed, output_of
from .report import aligned
from .sampling import daemon
from .session import Session

PAIRS_A_ROUND = 12


def compute_ns() -> float:
    def run() -> None:
        command = [installed("awk"), "BEGIN { for (i = 0; i < 20000000; i++) sum += i }"]
        for child in [subprocess.Popen(command) for _ in range(os.cpu_count() or 1)]:
            child.wait()

    return elapsed_ms(run) * 1e6


def measure(session: Session) -> None:
    rows = []
    with cgroups(2) as root, daemon(session, None) as (_, control):
        def switch_ns(other: str) -> float:
            return float(output_of([session.built("bench/switches"), f"{root}/g0/cgroup.procs",
                                    f"{root}/{other}/cgroup.procs"]))

        workloads: list[tuple[str, Callable[[], float], str]] = [
            ("arithmetic on every CPU", compute_ns, "0.5%"),
            ("nothing but switches, within a cgroup", lambda: switch_ns("g0"), "2%"),
            ("the same between two cgroups", lambda: switch_ns("g1"), "2%")]
        for title, workload, target in workloads:
            pairs = []
            for _pair in range(session.rounds * PAIRS_A_ROUND):
                times = []
                for verb in ("pause", "resume"):
                    output_of([*control, verb])
                    time.sleep(0.1)
                    times.append(workload())
                pairs.append(times)
            low, middle, high = quantiles(100 * (beside / alone - 1) for alone, beside in pairs)
            added = median(beside - alone for alone, beside in pairs)
            rows.append([title, f"{middle:.1f}%", f"({low:.1f} to {high:.1f})", target,
                         "" if workload is compute_ns else f"{added:.0f} ns"])
    columns = [("workload", "<"), ("slower by", ">"), ("quartiles", "<"), ("target", ">"), ("a switch", ">")]
    print(*aligned(columns, rows), sep="\n")
