"""Counters by cgroup, on the real kernel's BPF."""

import os
import re
import subprocess
import time

import pytest

from support.sampling import run
from support.waiting import wait_for
from support.workload import CALLS

pytestmark = pytest.mark.tracepoints
CALLS_FAMILY = "perf_cgroup_syscalls_sys_enter_sched_rr_get_interval_total"
POD, CONTAINER = "0b0e4c5d_1111_2222_3333_444455556666", "ab" * 32


def rows(daemon, tree, **parameters):
    found = daemon.json("summary", fresh=True, **parameters)["groups"]["units"]["rows"]
    return {row["cgroup"].removeprefix(tree.name): row for row in found}


def counts(daemon, tree, event=CALLS):
    return {path: row["counts"][event] for path, row in rows(daemon, tree).items()}


def test_calls_land_in_the_deepest_match_and_the_rows_sum_to_the_host(tree, start_daemon, programs):
    tree.make("quiet")
    daemon = start_daemon(f"[Group host]\nEvents={CALLS} cpu-clock cs\n"
                          f"[Group units]\nEvents={CALLS} cpu-clock cs\nCgroups={tree.name}/[a-q]* {tree.name}/a/in*")
    for path, count in (("a", 10), ("a/below/deep", 200), ("a/inner/x", 3000), ("b", 40000), ("z", 5)):
        run(*tree.inside(path), programs / "workload", input=f"call {count}\n")
    found = counts(daemon, tree)
    assert found.pop("other") >= 5
    assert found == {"idle": 0, "/quiet": 0, "/a": 210, "/a/inner": 3000, "/b": 40000}

    def sums(group):
        return [sum(row["counts"][event] for row in group["rows"]) for event in (CALLS, "cpu-clock", "cs")]

    earlier, _, later = daemon.json("summary", fresh=True), time.sleep(1), daemon.json("summary", fresh=True)
    host, units = ([after - before for before, after in zip(sums(earlier["groups"][name]), sums(later["groups"][name]))]
                   for name in ("host", "units"))
    assert units == pytest.approx(host, rel=0.01, abs=30) and sums(later["groups"]["units"])[0] >= 43215


def test_cpu_clock_agrees_with_cpu_stat_for_tasks_that_never_sleep(tree, start_daemon, programs):
    daemon = start_daemon(f"[Group units]\nEvents=cpu-clock\nCgroups={tree.name}/*")
    began = time.time()
    burners = [subprocess.Popen([*tree.inside(name), programs / "split", life])
               for name, life in (("a", "1500"), ("b", "700"))]
    assert [burner.wait() for burner in burners] == [0, 0]
    for name, nanoseconds in counts(daemon, tree, "cpu-clock").items():
        if name.startswith("/"):
            used = re.match(r"usage_usec (\d+)", (tree.directory / name[1:] / "cpu.stat").read_text())[1]
            assert nanoseconds / 1000 == pytest.approx(int(used), rel=0.02)
    for interval in daemon.json("intervals", from_=began)["intervals"]:
        for row in interval["groups"]["units"]["rows"]:
            if row["cgroup"].startswith("/"):
                assert row["counts"]["cpu-clock"] < (interval["end"] - interval["start"] + 0.05) * 1e9


def test_a_switch_belongs_to_the_task_that_leaves(tree, start_daemon):
    daemon = start_daemon(f"[Group units]\nEvents=cs\nCgroups={tree.name}/*")
    script = "import time, resource as r\nfor _ in range(500): time.sleep(1e-4)\nprint(sum(r.getrusage(0)[-2:]))"
    switches = int(run(*tree.inside("a"), "/usr/bin/python3", "-c", script))
    assert counts(daemon, tree, "cs")["/a"] == pytest.approx(switches, rel=0.1)


@pytest.mark.tools("promtool")
def test_series_begin_at_zero_linger_and_go_on_after_a_restart(tree, start_daemon, programs):
    pod = f"kubepods-pod{POD}.slice/cri-containerd-{CONTAINER}.scope"
    daemon = start_daemon("[Group units]\nEvents=%s\nCgroups=*.service *.scope\nSplitSockets=yes" % CALLS)
    for path in ("my\\x2dapp.service", pod, 'a"{b}.service'):
        tree.make(path)
    text = daemon.get("/metrics")
    assert re.search(r'%s{group="units",cgroup="[^"]*",unit="my-app.service",socket="\d+"} 0\n' % CALLS_FAMILY, text)
    assert f'pod_uid="{POD.replace("_", "-")}",container_id="{CONTAINER}"' in text
    run("promtool", "check", "metrics", input=text)
    for total in (7, 14):
        run(*tree.inside("brief.service"), programs / "workload", input="call 7\n")
        (tree.directory / "brief.service").rmdir()
        assert daemon.get("/v1/summary", fresh=True).count("brief.service") == 2
        assert counts(daemon, tree)["/brief.service"] == total


def test_churn_leaves_memory_series_and_descriptors_flat(tree, start_daemon, programs):
    daemon = start_daemon(f"History=0s\n[Group units]\nEvents={CALLS}\nCgroups={tree.name}/*\nMaxCgroups=50")
    figures = []
    for first in range(0, 20000, 5000):
        for number in range(first, first + 5000):
            tree.make(str(number)).rmdir()
        time.sleep(0.15)
        metrics = daemon.metrics()
        figures.append((len(rows(daemon, tree)), metrics.sum("perfstatd_resident_memory_bytes")))
    assert {series for series, _ in figures} == {52} and figures[-1][1] < figures[1][1] + 1e6
    # One that finds no slot when it is made may count again when it is removed.
    assert 1 <= metrics.sum("perfstatd_cgroups_folded_total") / (20000 - 50) <= 2
    before = counts(daemon, tree)["other"]
    run(*tree.inside("late"), programs / "workload", input="call 9\n")
    assert counts(daemon, tree)["other"] >= before + 9


def test_cgroups_that_match_nothing_take_no_room(tree, start_daemon, programs):
    daemon = start_daemon(f"[Group units]\nEvents={CALLS}\nCgroups={tree.name}/own*\nMaxCgroups=5\nCPUs=0")
    for number in range(900):
        tree.make(f"foreign{number}")
        if number % 300 == 299:
            time.sleep(0.15)
    run("taskset", "-c", str(max(os.sched_getaffinity(0))), "mkdir", tree.directory / "own")
    assert counts(daemon, tree)["/own"] == 0
    for name, count in (("own", 100), ("foreign1", 7)):
        run("taskset", "-c", "0", *tree.inside(name), programs / "workload", input=f"call {count}\n")
    assert counts(daemon, tree)["/own"] == 100 and daemon.status()["groups"]["units"]["folded_cgroups"] == 0


def test_added_paused_shown_and_removed_over_the_socket(tree, start_daemon, programs):
    daemon = start_daemon("")

    def ctl(*arguments):
        return run(programs / "perfstatctl", "--socket", daemon.socket, *arguments)

    def descriptors():
        return daemon.metrics().sum("perfstatd_open_descriptors")

    before = descriptors()
    ctl("add", "group", "units", f"Events=cpu-clock {CALLS}", f"Cgroups={tree.name}/*")
    for name, count in (("few.service", 1), ("many.service", 1234)):
        run(*tree.inside(name), programs / "workload", input=f"call {count}\n")
    ctl("pause", "--for", "1min")
    wait_for(lambda: CALLS_FAMILY not in daemon.get("/metrics"), "the series to go")
    run(*tree.inside("few.service"), programs / "workload", input="call 50\n")
    ctl("resume")
    run(*tree.inside("few.service"), programs / "workload", input="call 2\n")
    assert counts(daemon, tree).items() >= {"/few.service": 3, "/many.service": 1234}.items()

    assert re.search(r"1,234 .* many.service\n", ctl("summary", "--by", "unit"))
    table = ctl("stat", "--by", "unit", "--sort", "cpu-clock", "-n", "1").splitlines()
    clocks = [int(line.split()[0].replace(",", "")) for line in table[4:8]]
    assert clocks == sorted(clocks, reverse=True) and clocks[0] > 0
    assert f"{tree.name}/many.service" in ctl("summary", "--csv")
    ctl("remove", "group", "units")
    wait_for(lambda: time.sleep(0.1) or descriptors() <= before, "its descriptors to close")


@pytest.mark.tools("setpriv")
def test_without_bpf_the_group_says_why_and_the_others_count(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cs\n[Group units]\nEvents=cs\nCgroups=*.service",
                          prefix=("setpriv", "--bounding-set=-bpf,-sys_admin"))
    groups = daemon.status()["groups"]
    assert (groups["units"]["state"], groups["host"]["state"]) == ("failed", "counting")
    assert "CAP_BPF" in groups["units"]["remedy"]


@pytest.mark.parametrize("keys, message", [("Cgroups=system.slice/*", "must begin with /"),
                                           ("Cgroups=/sys/fs/cgroup/a", "begins below"),
                                           ("Cgroups=/a\nProcess=1", "cannot go with")])
def test_bad_keys_are_faults(perfstatd, write_config, keys, message):
    result = perfstatd("--check", "--config", write_config(f"[Group g]\nEvents=cs\n{keys}\n"))
    assert result.returncode == 1 and message in result.stderr
