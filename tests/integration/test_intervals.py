"""The timer, the history and the summary."""

import statistics
import time

import pytest

from support.replies import ROLLUPS, counts_by, rows, total
from support.waiting import wait_for
from support.workload import CALLS

pytestmark = pytest.mark.privileged

HOST = "[Group host]\nEvents=cs cpu-clock page-faults\n"


def ends(intervals):
    return [interval["end"] for interval in intervals]


def middle(interval):
    return f"{(interval['start'] + interval['end']) / 2:.6f}"


@pytest.mark.tracepoints
def test_intervals_sum_to_the_summary_while_scrapes_read_too(start_daemon, workload):
    daemon = start_daemon(f"{HOST}Events={CALLS}\n[Group app]\nEvents=task-clock {CALLS}\nProcess={workload.pid}")
    earlier = daemon.metrics()
    for _ in range(15):
        workload.do("call", 1001)
        metrics = daemon.metrics()
        metrics.assert_none_fell_since(earlier)
        earlier = metrics
        daemon.wait_for_intervals(1)
    assert daemon.count("host", CALLS) == daemon.count("app", CALLS) == 15015

    for by in ROLLUPS:
        summary = daemon.json("summary", by=by)
        intervals = [interval for interval in daemon.intervals(by=by) if interval["end"] <= summary["end"]]
        assert (intervals[0]["start"], intervals[-1]["end"]) == (summary["start"], summary["end"])
        for group in ("host", "app"):
            for index, row in enumerate(rows(summary, group)):
                for event, count in row["counts"].items():
                    assert sum(rows(interval, group)[index]["counts"][event] for interval in intervals) == count


def test_rollups_of_a_range_sum_to_one_figure(start_daemon):
    daemon = start_daemon(HOST)
    daemon.wait_for_intervals(5)
    until = middle(daemon.intervals()[-1])
    for event in ("cs", "cpu-clock"):
        [figure] = {total(daemon.json("summary", by=by, to=until), "host", event) for by in ROLLUPS}
        assert figure > 0


def test_timer_does_not_drift(start_daemon):
    period = 0.01
    daemon = start_daemon(f"Interval=10ms\n{HOST}")
    daemon.wait_for_intervals(200)
    intervals = daemon.intervals()
    assert [interval["start"] for interval in intervals[1:]] == ends(intervals[:-1])

    # Load only ever delays a tick, so the earliest ticks of a stretch show where the grid lies.
    origin = intervals[0]["start"]
    phases = [(end - origin + period / 2) % period for end in ends(intervals)]
    first, last = (statistics.quantiles(stretch, n=4)[0] for stretch in (phases[:60], phases[-60:]))
    assert last == pytest.approx(first, abs=period / 10)

    status = daemon.status()
    beats = status["intervals"] + status["late_intervals"]
    assert (intervals[-1]["end"] - origin) / period - 2 <= beats <= (time.time() - origin) / period + 1


@pytest.mark.tracepoints
def test_missed_beats_make_one_long_interval_that_loses_nothing(start_daemon, workload):
    daemon = start_daemon(f"[Group host]\nEvents={CALLS}")
    daemon.wait_for_intervals()
    with daemon.frozen():
        workload.do("call", 999)
        time.sleep(0.4)
    assert daemon.count("host", CALLS) == 999
    longest = max(daemon.intervals(), key=lambda interval: interval["end"] - interval["start"])
    assert "late" in longest["gaps"]
    assert "late" in daemon.json("summary")["gaps"]
    assert daemon.status()["late_intervals"] >= 10
    wait_for(lambda: daemon.metrics().sum("perfstatd_late_intervals_total") >= 10, "the metric")


def test_range_selects_the_intervals_that_it_touches(start_daemon):
    daemon = start_daemon(HOST)
    daemon.wait_for_intervals(8)
    chosen = daemon.intervals(by="cpu")[2:6]
    span = {"from_": middle(chosen[0]), "to": middle(chosen[-1]), "by": "cpu"}
    assert daemon.intervals(**span) == chosen
    assert daemon.json("snapshot", **span) == chosen[-1]
    summary = daemon.json("summary", **span)
    assert (summary["start"], summary["end"]) == (chosen[0]["start"], chosen[-1]["end"])
    for cpu, count in counts_by(summary, "host", "cpu-clock", "cpu").items():
        assert count == sum(counts_by(interval, "host", "cpu-clock", "cpu")[cpu] for interval in chosen)


def test_range_may_be_a_time_ago(start_daemon):
    daemon = start_daemon(HOST)
    daemon.wait_for_intervals(10)
    assert daemon.intervals(from_="-5min")[0] == daemon.intervals()[0]
    assert daemon.intervals(to="-5min") == []
    asked = time.time()
    assert all(end > asked - 0.051 for end in ends(daemon.intervals(from_="-50ms")))


@pytest.mark.tracepoints
def test_history_forgets_and_the_summary_does_not(start_daemon, workload):
    daemon = start_daemon(f"History=200ms\n[Group host]\nEvents={CALLS}")
    workload.do("call", 321)
    daemon.wait_for_intervals(20)
    intervals = daemon.intervals()
    assert 1 <= len(intervals) <= 12
    assert {total(interval, "host", CALLS) for interval in intervals} == {0}
    assert daemon.count("host", CALLS) == 321
    assert daemon.status()["history"]["evicted"] == 0


def test_last_interval_is_always_kept(start_daemon):
    daemon = start_daemon(f"History=1ms\n{HOST}")
    daemon.wait_for_intervals(3)
    assert len(daemon.intervals()) == 1
    assert total(daemon.json("snapshot"), "host", "cpu-clock") > 0


def test_history_stays_under_its_memory_cap(start_daemon):
    events = " ".join(f"software/config=0,name=clock{number}/" for number in range(60))
    groups = "".join(f"[Group wide{number}]\nEvents={events}\nCPUs=0\n" for number in range(30))
    daemon = start_daemon(f"Interval=10ms\nHistoryMemory=1M\n{groups}")

    def evicted():
        history = daemon.status()["history"]
        assert history["bytes"] <= history["max_bytes"] == 1 << 20
        return history["evicted"] >= 10

    wait_for(evicted, "the history to fill")
    status = daemon.status()
    assert status["history"]["intervals"] + status["history"]["evicted"] == status["intervals"]
    assert daemon.metrics().sum("perfstatd_history_evicted_intervals_total") > 0
    summary = daemon.json("summary", group="wide0")
    assert summary["start"] < daemon.intervals(group="wide0")[0]["start"]
