"""SOAK_MINUTES of churn. `./dev test soak` names this file, which no other run collects."""

import os
import statistics
from pathlib import Path

import pytest

from support import churn, processes

MINUTES = float(os.environ.get("SOAK_MINUTES", "30"))
ROUNDS = 30


def private_kib(pid):
    return int(processes.read_status(Path(f"/proc/{pid}"))["RssAnon"][0])


@pytest.mark.tracepoints
def test_memory_and_descriptors_stay_flat(start_daemon, tree, programs):
    daemon = start_daemon(churn.CONFIGURATION.format(tree.name))
    pids, load, figures = (daemon.pid, daemon.opener_pid()), churn.Churn(daemon, tree, programs / "split"), []
    for _ in range(ROUNDS):
        rounds = load.run(MINUTES * 60 / ROUNDS)
        figures.append((sum(map(private_kib, pids)), sum(len(processes.descriptors(pid)) for pid in pids)))
        print("{} KiB, {} descriptors".format(*figures[-1]), "after rounds:", rounds)

    # The first third is for warming up: a cgroup that has gone lingers for 5 minutes.
    for series in zip(*figures):
        assert statistics.median(series[-ROUNDS // 3:]) <= 1.1 * statistics.median(series[ROUNDS // 3:-ROUNDS // 3])
