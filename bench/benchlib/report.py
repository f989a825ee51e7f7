"""The heading and the table of results."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .process import installed, output_of
from .programs import NODE_EXPORTER_NAMES
from .session import BenchError, Session

# Each column's heading and alignment.
COLUMNS = (("cost", "<"), ("perfstatd", ">"), ("", "<"), ("peer", ">"), ("", "<"), ("", "<"), ("bare", ">"), ("", "<"),
           ("ratio", ">"), ("target", ">"), ("", "<"))


@dataclass(frozen=True)
class Row:
    """One cost, with a figure for each round. The target is how many times more the peer should spend."""
    title: str
    unit: str
    target: float
    peer_name: str
    ours: Sequence[float]
    peer: Sequence[float]
    bare: Sequence[float] = ()


@dataclass(frozen=True)
class Comparison:
    rows: Sequence[Row]
    notes: Sequence[str]


def version(*names: str) -> str:
    try:
        match = re.search(r"version (\S+)", output_of([installed(*names), "--version"]))
    except BenchError:
        return "(missing)"
    return match[1] if match else "(unknown version)"


def heading() -> str:
    system = os.uname()
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    return (f"machine  {model[1] if model else system.machine}, {os.cpu_count()} CPUs, load {os.getloadavg()[0]:.2f}\n"
            f"kernel   {system.sysname} {system.release} {system.machine}\n"
            f"peers    node_exporter {version(*NODE_EXPORTER_NAMES)}, perf {version('perf')}")


def number(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def figure(values: Sequence[float], unit: str) -> list[str]:
    if not values:
        return ["", ""]
    return [f"{number(median(values))} {unit}", f"({number(min(values))}-{number(max(values))})"]


def cells(row: Row) -> list[str]:
    # Rounded down, so that a near miss never reads as the target.
    ratio = math.floor(10 * median(row.peer) / median(row.ours)) / 10
    return [row.title, *figure(row.ours, row.unit), *figure(row.peer, row.unit), row.peer_name,
            *figure(row.bare, row.unit), f"{ratio:.1f}x", f"{row.target:g}x",
            "met" if ratio >= row.target else "missed"]


def aligned(columns: Sequence[tuple[str, str]], rows: Sequence[Sequence[str]]) -> list[str]:
    grid = [[title for title, _ in columns], *rows]
    formats = [f"{align}{max(map(len, column))}" for (_, align), column in zip(columns, zip(*grid))]
    return ["  ".join(map(format, line, formats)).rstrip() for line in grid]


def table(comparisons: Sequence[Comparison], session: Session) -> str:
    return "\n".join([
        *aligned(COLUMNS, [cells(row) for comparison in comparisons for row in comparison.rows]),
        "",
        f"Median (least-most) of {session.rounds} interleaved rounds of {session.seconds} s. "
        "The ratio is the peer's median over perfstatd's.",
        *(note for comparison in comparisons for note in comparison.notes),
    ])
