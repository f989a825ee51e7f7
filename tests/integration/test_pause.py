"""Lending the PMU."""

import pytest

from support import machine, processes
from support.replies import rows, total
from support.varlink import refused
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY, PROCESS_CALLS_FAMILY

pytestmark = pytest.mark.privileged


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("[Group host]\nEvents=cs page-faults")


def assert_stays_paused(daemon):
    daemon.wait_for_intervals(3)
    assert daemon.control.call("Status")["paused"] is True
    assert processes.event_descriptors(daemon.pid) == []


def assert_resumes(daemon):
    wait_for(lambda: not daemon.status()["paused"], "the pause to end")
    daemon.wait_for_state("host", "counting")
    assert len(processes.event_descriptors(daemon.pid)) == 2 * len(machine.counted_cpus())


def test_events_are_closed_by_the_reply(daemon):
    daemon.control.call("Pause", duration="1h")
    assert processes.event_descriptors(daemon.pid) == processes.event_descriptors(daemon.opener_pid()) == []
    assert daemon.status()["paused"] is True and daemon.group("host")["state"] == "paused"
    assert daemon.request("/healthz").status == 200
    daemon.control.call("Resume")
    assert daemon.group("host")["state"] == "counting"
    assert_resumes(daemon)


@pytest.mark.tracepoints
def test_paused_time_is_absent_and_never_estimated(start_daemon, workload):
    daemon = start_daemon(f"[Group host]\nEvents={CALLS}\n[Group app]\nEvents={CALLS}\nProcess={workload.pid}")
    workload.do("call", 1000)
    daemon.control.call("Pause", hold=True)
    workload.do("call", 50000)
    daemon.wait_for_intervals(3)
    snapshot, metrics = daemon.json("snapshot"), daemon.metrics()
    assert "paused" in snapshot["gaps"]
    for group in ("host", "app"):
        assert snapshot["groups"][group]["state"] == "paused"
        assert all((row["counts"], row["coverage"]) == ({}, 0) for row in rows(snapshot, group))
        assert metrics.sum("perfstatd_group_state", group=group, state="paused") == 1
    assert metrics.sum(CALLS_FAMILY) is metrics.sum(PROCESS_CALLS_FAMILY) is None
    wait_for(lambda: not processes.event_descriptors(daemon.pid), "the tracepoints to close")

    daemon.control.call("Resume")
    workload.do("call", 23)
    for group in ("host", "app"):
        assert daemon.count(group, CALLS) == 1023
        assert sum(total(interval, group, CALLS) or 0 for interval in daemon.intervals()) == 1023
    wait_for(lambda: daemon.metrics().sum(CALLS_FAMILY) is not None, "the series")
    assert daemon.metrics().sum(CALLS_FAMILY) == daemon.metrics().sum(PROCESS_CALLS_FAMILY) == 1023
    summary = daemon.json("summary")
    assert "paused" in summary["gaps"] and 0 < rows(summary, "host")[0]["coverage"] < 1
    assert "paused" not in daemon.json("snapshot")["gaps"]


@pytest.mark.tracepoints
def test_pause_within_an_interval_lowers_its_coverage(start_daemon, workload):
    daemon = start_daemon(f"Interval=1h\n[Group host]\nEvents={CALLS}")
    workload.do("call", 100)
    daemon.control.call("Pause", duration="100ms")
    wait_for(lambda: not daemon.control.call("Status")["paused"], "the pause to end")
    workload.do("call", 11)
    daemon.control.call("ResetSummary")
    [interval] = daemon.intervals()
    [row] = rows(interval, "host")
    assert "paused" in interval["gaps"] and row["counts"] == {CALLS: 111} and 0 < row["coverage"] < 1


def test_pause_expires(daemon):
    daemon.control.call("Pause", duration="50ms")
    assert_resumes(daemon)
    daemon.wait_for_intervals()
    assert "paused" in daemon.json("summary")["gaps"]


def test_pause_with_a_duration_outlives_its_caller(daemon):
    with daemon.varlink() as caller:
        caller.call("Pause", duration="1h")
    assert_stays_paused(daemon)


def test_pause_ends_when_its_holder_is_killed(daemon):
    holder = daemon.varlink()
    holder.call("Pause", hold=True)
    with holder.held_by_another_process():
        assert_stays_paused(daemon)
    assert_resumes(daemon)


def test_counting_resumes_after_the_last_of_several_pauses(daemon):
    first, second = daemon.varlink(), daemon.varlink()
    first.call("Pause", hold=True)
    second.call("Pause", hold=True)
    daemon.control.call("Pause", duration="10ms")
    first.close()
    assert_stays_paused(daemon)
    second.close()
    assert_resumes(daemon)


def test_resume_ends_every_pause(daemon):
    holder = daemon.varlink()
    holder.call("Pause", hold=True)
    daemon.control.call("Pause", duration="1h")
    daemon.control.call("Resume")
    assert_resumes(daemon)
    daemon.control.call("Resume")

    daemon.control.call("Pause", duration="1h")
    holder.close()
    assert_stays_paused(daemon)


def test_changes_during_a_pause_open_nothing_until_it_ends(daemon):
    daemon.control.call("Pause", hold=True)
    daemon.control.add("added", "Events=cpu-clock")
    assert daemon.hang_up().startswith("Reloaded")
    assert_stays_paused(daemon)
    assert daemon.group("added")["state"] == "paused"
    daemon.control.call("Resume")
    assert daemon.count("added", "cpu-clock") > 0


@pytest.mark.tracepoints
def test_task_that_exits_during_a_pause_keeps_its_counts(start_daemon, workload):
    daemon = start_daemon(f"[Group app]\nEvents={CALLS}\nProcess={workload.pid}")
    workload.do("call", 42)
    daemon.control.call("Pause", hold=True)
    workload.exit()
    daemon.control.call("Resume")
    daemon.wait_for_state("app", "exited")
    assert daemon.count("app", CALLS) == 42


def test_faulty_duration_pauses_nothing(daemon):
    with refused("Invalid", "soon"):
        daemon.control.call("Pause", duration="soon")
    assert daemon.status()["paused"] is False


def test_group_that_cannot_count_is_refused_during_a_pause(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cs")
    daemon.control.call("Pause")
    with refused("CannotCount", "absent"):
        daemon.control.add("lacking", "Events=absent/event=1/")
