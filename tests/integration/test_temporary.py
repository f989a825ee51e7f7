"""Changes with a duration or a holder, and groups that stay off HTTP."""

import json

import pytest

from support import processes
from support.replies import total
from support.varlink import refused
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY

pytestmark = pytest.mark.privileged


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("[Group host]\nEvents=cs")


def wait_for_groups(daemon, *names):
    wait_for(lambda: set(daemon.control.groups()) == set(names), f"the groups {names}")


def test_each_change_expires_by_itself(daemon):
    ids = processes.event_ids(daemon.pid)
    with daemon.varlink() as caller:
        caller.add("long", "Events=faults", duration="1h")
        caller.add("short", "Events=migrations", duration="50ms")
    wait_for_groups(daemon, "host", "long")
    assert not daemon.runtime_drop_in.exists()
    daemon.control.remove("long")
    wait_for(lambda: processes.event_ids(daemon.pid) == ids, "the events to close")


def test_expiry_undoes_set_and_remove(daemon):
    daemon.control.set_daemon("Interval=1h", duration="50ms")
    daemon.control.remove("host", duration="50ms")
    wait_for_groups(daemon, "host")
    wait_for(lambda: daemon.status()["interval"] == 0.02, "the old interval")
    assert daemon.count("host", "cs") > 0


def test_held_changes_end_with_their_own_connection(daemon):
    first, second = daemon.varlink(), daemon.varlink()
    first.add("first", "Events=faults", hold=True)
    first.set("host", "Events+=migrations", hold=True)
    second.add("second", "Events=faults", hold=True)
    daemon.control.call("Reload")
    assert list(daemon.group("host")["events"]) == ["cs", "migrations"]
    first.close()
    wait_for_groups(daemon, "host", "second")
    wait_for(lambda: list(daemon.group("host")["events"]) == ["cs"], "the old events")
    with second.held_by_another_process():
        daemon.wait_for_intervals()
        assert "second" in daemon.control.groups()
    wait_for_groups(daemon, "host")


def test_lasting_change_outlives_a_temporary_one_made_before_it(daemon):
    with daemon.varlink() as holder:
        holder.add("held", "Events=faults", hold=True)
        daemon.control.add("lasting", "Events=migrations")
        assert "held" not in daemon.runtime_drop_in.read_text()
    wait_for_groups(daemon, "host", "lasting")


def test_held_change_ends_although_a_file_is_faulty(daemon):
    with daemon.varlink() as holder:
        holder.add("held", "Events=faults", hold=True)
        daemon.config.write_text("[Group ho")
    wait_for_groups(daemon, "host")


@pytest.mark.tracepoints
def test_temporary_group_counts_but_stays_off_http(daemon, workload):
    daemon.control.add("private", f"Events={CALLS}", hold=True)
    workload.do("call", 88)
    daemon.wait_for_intervals()
    assert total(daemon.control.report("summary"), "private", CALLS) == 88
    assert "private" in next(daemon.varlink().stream("Watch"))["interval"]["groups"]
    groups = daemon.control.groups()
    assert groups["private"]["publish"] is False and "publish" not in groups["host"]

    for path in ("/metrics", "/v1/status", "/v1/snapshot", "/v1/summary", "/v1/intervals"):
        body = daemon.get(path)
        assert "private" not in body and "rr_get_interval" not in body, path
    with daemon.open("/v1/stream") as stream:
        assert list(json.loads(stream.readline())["groups"]) == ["host"]
    assert daemon.request("/v1/summary?group=private").status == 404

    daemon.control.remove("private")
    assert "private" not in daemon.get("/v1/intervals")


@pytest.mark.tracepoints
def test_temporary_group_is_published_on_request(daemon, workload):
    daemon.control.add("public", f"Events={CALLS}", "Publish=yes", duration="1h")
    workload.do("call", 99)
    assert daemon.count("public", CALLS) == daemon.metrics().sum(CALLS_FAMILY) == 99


def test_faulty_lifetime_is_refused(daemon):
    for options in ({"duration": "soon"}, {"duration": "-1s"}, {"duration": "1h", "save": True},
                    {"hold": True, "save": True}):
        with refused("Invalid"):
            daemon.control.add("new", "Events=faults", **options)
    assert list(daemon.control.groups()) == ["host"]


def test_temporary_changes_and_pauses_are_limited(daemon):
    with daemon.varlink() as holder:
        for number in range(128):
            holder.set_daemon(f"History={number + 1}min", hold=True)
            holder.call("Pause", hold=True)
        with refused("Failed"):
            holder.set_daemon("History=1d", hold=True)
        with refused("Failed"):
            holder.call("Pause", duration="1h")
    wait_for(lambda: not daemon.status()["paused"], "the pauses to end")
    daemon.control.add("held", "Events=faults", hold=True)
