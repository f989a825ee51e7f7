"""How much slower a workload runs beside the default configuration than beside a paused daemon."""

import os
import subprocess
import time
from collections.abc import Callable
from statistics import mean, median, quantiles

from .cgroups import cgroups
from .process import installed, output_of
from .report import aligned
from .sampling import daemon
from .session import Session

PAIRS_A_ROUND = 6
SETTLING_SECONDS = 1  # after a resume the daemon reads the kernel's symbols and each busy task anew


def spin_ns(session: Session) -> float:
    children = [subprocess.Popen([installed("taskset"), "-c", str(cpu), session.built("bench/spin")],
                                 stdout=subprocess.PIPE) for cpu in os.sched_getaffinity(0)]
    return mean(float(child.communicate()[0]) for child in children)


def measure(session: Session) -> None:
    with cgroups(2) as root, daemon(session, None) as (_process, control):
        def switch_ns(other: str) -> float:
            return float(output_of([session.built("bench/switches"), f"{root}/g0/cgroup.procs",
                                    f"{root}/{other}/cgroup.procs"]))

        workloads: list[tuple[str, Callable[[], float], str]] = [
            ("a loop on every CPU", lambda: spin_ns(session), "0.5%"),
            ("nothing but switches, within a cgroup", lambda: switch_ns("g0"), "2%"),
            ("the same between two cgroups", lambda: switch_ns("g1"), "2%")]

        def run_all(verb: str) -> list[float]:
            output_of([*control, verb])
            time.sleep(SETTLING_SECONDS)
            return [workload() for _, workload, _ in workloads]

        turns = [(run_all("pause"), run_all("resume")) for _ in range(session.rounds * PAIRS_A_ROUND)]

    rows = []
    for index, (title, _, target) in enumerate(workloads):
        pairs = [(alone[index], beside[index]) for alone, beside in turns]
        low, middle, high = quantiles(100 * (beside / alone - 1) for alone, beside in pairs)
        added = median(beside - alone for alone, beside in pairs)
        rows.append([title, f"{middle:.2f}%", f"({low:.2f} to {high:.2f})", target, f"{added:.0f} ns" if index else ""])
    columns = [("workload", "<"), ("slower by", ">"), ("quartiles", "<"), ("target", ">"), ("a switch", ">")]
    print(*aligned(columns, rows), sep="\n")
