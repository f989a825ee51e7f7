"""Groups on CPUs, their roll-ups, and the promise that sum() counts nothing twice."""

from collections import Counter

import pytest

from support import machine
from support.replies import ROLLUPS, assert_explained, counts_by, rows, total
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY, PROCESS_CALLS_FAMILY

pytestmark = pytest.mark.tracepoints

ROW_KEYS = {"cpu": ["cpu"], "core": ["socket", "core"], "socket": ["socket"], "node": ["node"], "global": []}


def call_on_cpus(workload):
    """A different number of calls on each of a few CPUs."""
    calls = {}
    for cpu in machine.usable_cpus()[:8]:
        workload.do("pin", cpu)
        calls[cpu] = workload.do("call", 1000 * (len(calls) + 1) + 7)
    return calls


@pytest.fixture
def two_cpus():
    if len(machine.usable_cpus()) < 2:
        pytest.skip("needs two CPUs")
    return machine.usable_cpus()[:2]


@pytest.mark.parametrize("by", ROLLUPS)
def test_rollup_is_exact(start_daemon, workload, by):
    daemon = start_daemon(f"MetricsBy={by}\n[Group host]\nEvents={CALLS}")
    calls = call_on_cpus(workload)
    keys = ROW_KEYS[by]
    expected = Counter()
    for cpu in machine.counted_cpus():
        expected[tuple(machine.place_of(cpu)[key] for key in keys)] += calls.get(cpu, 0)

    daemon.wait_for_intervals()
    summary = daemon.json("summary", by=by)
    served = Counter()
    for row in rows(summary, "host"):
        assert set(row) - {"coverage", "counts", "metrics", "die"} == set(keys)
        served[tuple(row[key] for key in keys)] += row["counts"][CALLS]
    assert summary["by"] == by
    assert dict(served) == dict(expected)

    labels = [key.replace("node", "numa_node") for key in keys]
    metrics = daemon.metrics()
    scraped = Counter()
    for has, value in metrics.series(CALLS_FAMILY):
        assert set(has) - {"die"} == set(labels)
        scraped[tuple(int(has[label]) for label in labels)] += value
    assert dict(scraped) == dict(expected)
    assert metrics.sum("perfstatd_metrics_rollup_info", by=by) == 1


def test_default_rollups_are_socket_for_metrics_and_global_for_json(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cs")
    daemon.wait_for_intervals()
    assert daemon.json("summary")["by"] == "global"
    assert {tuple(labels) for labels, _ in daemon.metrics().series("perf_context_switches_total")} == {("socket",)}
    assert len(daemon.metrics(by="cpu").series("perf_context_switches_total")) == len(machine.counted_cpus())


def test_cpu_list_counts_those_cpus_alone(start_daemon, workload, two_cpus):
    daemon = start_daemon(f"[Group one]\nEvents={CALLS}\nCPUs={two_cpus[1]}")
    calls = call_on_cpus(workload)
    daemon.wait_for_intervals()
    assert counts_by(daemon.json("summary", by="cpu"), "one", CALLS, "cpu") == {two_cpus[1]: calls[two_cpus[1]]}


def test_cpus_that_are_not_there_are_passed_over(start_daemon, workload):
    cpu, absent = machine.usable_cpus()[0], max(machine.read_cpu_list("possible")) + 2
    daemon = start_daemon(f"[Group some]\nEvents={CALLS}\nCPUs={cpu},{absent}\n[Group none]\nEvents=cs\nCPUs={absent}")
    calls = call_on_cpus(workload)
    assert daemon.count("some", CALLS) == calls[cpu]
    assert daemon.group("none")["state"] == "failed"
    assert_explained(daemon.group("none"), "no-target")


def test_event_in_several_groups_feeds_its_family_once(start_daemon, workload, two_cpus):
    daemon = start_daemon(f"""
        [Group first-cpu]
        Events={CALLS}
        CPUs={two_cpus[0]}
        [Group everywhere]
        Events=cs {CALLS}
        [Group again]
        Events={CALLS} context-switches
        [Group app]
        Events={CALLS}
        Process={workload.pid}
        """)
    calls = call_on_cpus(workload)
    expected = sum(calls.values())
    assert daemon.count("first-cpu", CALLS) == calls[two_cpus[0]]
    assert daemon.count("everywhere", CALLS) == daemon.count("again", CALLS) == expected
    for by in ROLLUPS:
        metrics = daemon.metrics(by=by)
        assert metrics.sum(CALLS_FAMILY) == metrics.sum(PROCESS_CALLS_FAMILY) == expected
        assert metrics.text.count("# TYPE perf_context_switches_total ") == 1


def test_groups_on_different_cpus_share_a_family(start_daemon, workload, two_cpus):
    daemon = start_daemon("".join(f"[Group on{cpu}]\nEvents={CALLS}\nCPUs={cpu}\n" for cpu in two_cpus))
    calls = call_on_cpus(workload)
    daemon.wait_for_intervals()
    assert daemon.metrics(by="global").series(CALLS_FAMILY) == [({}, sum(calls[cpu] for cpu in two_cpus))]


def test_scrape_and_fresh_summary_read_the_counters(start_daemon, workload):
    daemon = start_daemon(f"Interval=1h\n[Group host]\nEvents={CALLS}")
    for expected in (500, 1000):
        workload.do("call", 500)
        wait_for(lambda: daemon.metrics().sum(CALLS_FAMILY) == expected, "a fresh scrape")
    workload.do("call", 1)
    wait_for(lambda: total(daemon.json("summary", fresh=True), "host", CALLS) == 1001, "a fresh summary")
    assert daemon.status()["intervals"] == 0
    assert rows(daemon.json("summary"), "host") == rows(daemon.json("snapshot"), "host") == []


def test_clock_is_nanoseconds_in_json_and_seconds_in_metrics(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cpu-clock")
    daemon.wait_for_intervals(10)
    before = daemon.json("summary")
    metrics = daemon.metrics()
    after = daemon.count("host", "cpu-clock")
    assert before["units"]["cpu-clock"] == {"unit": "ns"}
    seconds = metrics.sum("perf_cpu_clock_seconds_total")
    assert 0 < total(before, "host", "cpu-clock") <= round(seconds * 1e9) <= after
    assert metrics.sum("perf_event_running_seconds_total", event="cpu-clock") == pytest.approx(seconds, rel=0.5)
