"""One failure costs one event, and says why."""

import re
from pathlib import Path

import pytest

from support import machine
from support.replies import assert_explained, rows
from support.workload import CALLS

pytestmark = pytest.mark.privileged


def many_events(groups):
    events = " ".join(f"software/config=3,name=switches{number}/" for number in range(20))
    return "".join(f"[Group g{number}]\nEvents={events}\nCPUs=0\n" for number in range(groups))


def assert_dropped_out(daemon, group, event, *causes):
    entry = daemon.group(group)["events"][event]
    assert entry["state"] == "failed" and entry["cause"] in causes, entry
    assert entry["reason"] in daemon.log() and entry["remedy"] in daemon.log()
    assert entry["reason"] and entry["remedy"]
    assert daemon.count(group, event) is None
    assert daemon.metrics().sum(entry.get("metric")) is None
    return entry


def test_missing_pmu_costs_the_hardware_events_alone(start_daemon):
    if machine.has_hardware_pmu():
        pytest.skip("this machine has a hardware PMU")
    daemon = start_daemon("[Group mixed]\nEvents=cycles cs LLC-load-misses r20d1\n[Group hard]\nEvents=instructions")
    for event in ("cycles", "LLC-load-misses", "r20d1"):
        assert_dropped_out(daemon, "mixed", event, "no-pmu")
    assert daemon.status()["pmu"] == "none"
    assert daemon.group("mixed")["state"] == "counting"
    assert daemon.count("mixed", "cs") > 0
    assert daemon.metrics().sum("perfstatd_group_failed_events", group="mixed") == 3
    assert daemon.group("hard")["state"] == "failed"
    assert_explained(daemon.group("hard"), "no-pmu")


@pytest.mark.tracepoints
@pytest.mark.parametrize("event", ["absent_subsystem:absent_tracepoint", "absent_pmu/event=1/", "software/config=999/"])
def test_event_that_the_machine_lacks_drops_out(start_daemon, workload, event):
    daemon = start_daemon(f"[Group host]\nEvents={event} {CALLS}")
    workload.do("call", 12)
    assert_dropped_out(daemon, "host", event, "not-supported")
    assert daemon.count("host", CALLS) == 12
    assert daemon.status()["config_errors"] == []


def test_unprivileged_user_counts_what_it_may(start_daemon, start_workload):
    if machine.paranoid_level() != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    own, foreign = start_workload(machine.AS_NOBODY), start_workload()
    daemon = start_daemon(f"""
        [Group host]
        Events=cs
        [Group own]
        Events=page-faults:u minor-faults:k
        Process={own.pid}
        [Group foreign]
        Events=major-faults:u
        Process={foreign.pid}
        """, prefix=machine.AS_NOBODY)
    own.do("touch-pages", 500)
    assert 500 <= daemon.count("own", "page-faults:u") < 550
    entry = assert_dropped_out(daemon, "host", "cs", "paranoid")
    assert "perf_event_paranoid" in entry["reason"] + entry["remedy"] and "CAP_" in entry["remedy"]
    assert_dropped_out(daemon, "own", "minor-faults:k", "paranoid")
    assert_dropped_out(daemon, "foreign", "major-faults:u", "capability")
    assert daemon.request("/healthz").status == 200


@pytest.mark.tracepoints
def test_cap_perfmon_counts_the_host_but_cannot_reach_tracefs(start_daemon):
    if machine.paranoid_level() > 2:
        pytest.skip("needs kernel.perf_event_paranoid of 2 or less")
    prefix = (*machine.WITHOUT_TRACEFS, *machine.AS_NOBODY, "--inh-caps=+perfmon", "--ambient-caps=+perfmon")
    daemon = start_daemon(f"[Group host]\nEvents={CALLS} cs", prefix=prefix)
    assert daemon.count("host", "cs") > 0
    assert "CAP_" in assert_dropped_out(daemon, "host", CALLS, "capability")["remedy"]
    assert daemon.json("events")["tracepoints_error"]


def test_soft_descriptor_limit_is_raised(start_daemon):
    daemon = start_daemon(many_events(10), prefix=("prlimit", "--nofile=64:4096"))
    groups = daemon.status()["groups"].values()
    assert [event["state"] for group in groups for event in group["events"].values()] == ["counting"] * 200
    assert int(re.search(r"Max open files +(\d+)", Path(f"/proc/{daemon.pid}/limits").read_text())[1]) > 200


def test_hard_descriptor_limit_costs_what_does_not_fit(start_daemon):
    daemon = start_daemon(many_events(50), prefix=("prlimit", "--nofile=800:800"))
    daemon.wait_for_intervals()
    summary = daemon.json("summary")
    counting = 0
    for name, group in daemon.status()["groups"].items():
        measured = {event for row in rows(summary, name) for event in row["counts"]}
        counting += len(measured)
        for event, entry in group["events"].items():
            assert (entry["state"] == "counting") == (event in measured)
            if event not in measured:
                assert_explained(entry, "descriptor-limit")
    assert 100 <= counting < 800
    assert daemon.request("/metrics").status == 200
