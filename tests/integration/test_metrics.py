"""The Prometheus text, its cap, and Prometheus itself as the reader."""

import gzip
import os
import statistics
import subprocess
import time

import pytest

from support import machine
from support.replies import ROLLUPS, Metrics
from support.prometheus import Prometheus
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY, PROCESS_CALLS_FAMILY

pytestmark = pytest.mark.privileged

FOUR_EVENTS = "[Group host]\nEvents=cs migrations minor-faults major-faults"


@pytest.mark.tracepoints
@pytest.mark.tools("prometheus")
def test_prometheus_measures_a_steady_load_within_one_percent(start_daemon, workload, cleanup, tmp_path):
    # No interval ends during the test, so only fresh reads can give the rate.
    daemon = start_daemon(f"Interval=1h\n[Group host]\nEvents={CALLS}\n"
                          f"[Group app]\nEvents={CALLS}\nProcess={workload.pid}")
    rate = workload.do("start-steady-calls", 20000)
    prometheus = Prometheus("%s:%d" % daemon.address, tmp_path, cleanup)
    wait_for(lambda: time.sleep(0.2) or prometheus.query("sum_over_time(up[1h])") >= 26, "scrapes")

    # A stall of the load or of Prometheus at a window's edge spoils that window alone.
    now = time.time()
    for family in (CALLS_FAMILY, PROCESS_CALLS_FAMILY):
        rates = [prometheus.query(f"sum(rate({family}[4s]))", at=now - 0.25 * step) for step in range(9)]
        assert statistics.median(rates) == pytest.approx(rate, rel=0.01)
        assert prometheus.query(f"sum(resets({family}[1h]))") == 0


@pytest.mark.tracepoints
@pytest.mark.tools("promtool")
def test_promtool_finds_nothing(start_daemon, workload):
    varied = start_daemon(f"""
        [Group host]
        Events=cs cpu-clock page-faults:u cycles msr/tsc/ sched:sched_wakeup software/config=4,name=Moves/
        [Group app]
        Events=task-clock {CALLS}
        Process={workload.pid}
        [Group faulty]
        Evnets=cs
        """)
    varied.wait_for_intervals()
    for text in [start_daemon(None).metrics().text] + [varied.metrics(by=by).text for by in ROLLUPS]:
        result = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_gzip_is_served_on_request_alone(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{FOUR_EVENTS}")
    plain = daemon.request("/metrics")
    assert "version=0.0.4" in plain.headers["Content-Type"]
    for accepted in ("gzip", "zstd, GZIP;q=0.5"):
        packed = daemon.request("/metrics", headers={"Accept-Encoding": accepted})
        assert packed.headers["Content-Encoding"] == "gzip"
        assert len(packed.body) < len(plain.body)
        assert Metrics(gzip.decompress(packed.body).decode()).samples.keys() == Metrics(
            plain.body.decode()).samples.keys()
    for accepted in ("identity", "br", "gzip;q=0"):
        reply = daemon.request("/metrics", headers={"Accept-Encoding": accepted})
        assert "Content-Encoding" not in reply.headers and reply.body.startswith(b"# ")


def test_series_cap_coarsens_the_rollup(start_daemon):
    if len(machine.counted_cpus()) < 2:
        pytest.skip("needs two CPUs")
    uncapped = start_daemon(FOUR_EVENTS)
    by_cpu, by_socket = (len(uncapped.metrics(by=by).event_series()) for by in ("cpu", "socket"))

    roomy = start_daemon(f"MetricsBy=cpu\nMaxSeries={by_cpu}\n{FOUR_EVENTS}").metrics()
    assert (len(roomy.event_series()), roomy.sum("perfstatd_series_dropped")) == (by_cpu, 0)

    daemon = start_daemon(f"MetricsBy=cpu\nMaxSeries={by_socket}\n{FOUR_EVENTS}")
    for capped in (daemon.metrics(), daemon.metrics(by="cpu")):
        assert len(capped.event_series()) == by_socket
        assert capped.sum("perfstatd_series_dropped") == by_cpu - by_socket
        assert capped.sum("perfstatd_metrics_rollup_info", by="socket") == 1


def test_series_cap_leaves_out_whole_events_last(start_daemon):
    wanted = len(start_daemon(FOUR_EVENTS).metrics(by="global").event_series())
    metrics = start_daemon(f"MetricsBy=global\nMaxSeries={wanted - 1}\n{FOUR_EVENTS}").metrics()
    assert len(metrics.event_series()) == wanted * 3 // 4
    assert len(metrics.series("perf_event_running_seconds_total")) == 3
    assert metrics.sum("perfstatd_series_dropped") == wanted // 4


def test_daemon_reports_its_own_health_and_cost(start_daemon):
    daemon = start_daemon(FOUR_EVENTS)
    daemon.wait_for_intervals(3)
    before, metrics, after = daemon.status(), daemon.metrics(), daemon.status()
    assert metrics.series("perfstatd_host_info") == [({"cpu_model": after["cpu_model"], "pmu": after["pmu"]}, 1)]
    assert metrics.series("perfstatd_build_info") == [({"version": after["version"]}, 1)]
    assert metrics.series("perfstatd_group_state") == [({"group": "host", "state": "counting"}, 1)]
    assert before["intervals"] <= metrics.sum("perfstatd_intervals_total") <= after["intervals"]
    assert 0 < metrics.sum("perfstatd_history_bytes") <= after["history"]["bytes"]
    assert 0 < metrics.sum("perfstatd_group_coverage_ratio", group="host") <= 1
    assert metrics.sum("perfstatd_group_failed_events", group="host") == metrics.sum("perfstatd_config_errors") == 0

    with open(f"/proc/{daemon.pid}/stat") as stat:
        fields = stat.read().rpartition(")")[2].split()
    cpu_seconds = (int(fields[11]) + int(fields[12]) + 2) / os.sysconf("SC_CLK_TCK")
    assert 0 < metrics.sum("perfstatd_cpu_seconds_total") <= cpu_seconds

    def gauges_match_proc():
        gauges = daemon.metrics()
        with open(f"/proc/{daemon.pid}/statm") as statm:
            resident = int(statm.read().split()[1]) * os.sysconf("SC_PAGESIZE")
        return (abs(gauges.sum("perfstatd_open_descriptors") - len(os.listdir(f"/proc/{daemon.pid}/fd"))) <= 2
                and gauges.sum("perfstatd_resident_memory_bytes") == pytest.approx(resident, rel=0.3))

    wait_for(gauges_match_proc, "memory and descriptors")
