"""Event spellings on the real kernel, /v1/events, and tracefs."""

from pathlib import Path

import pytest

from support import machine
from support.replies import rows
from support.workload import CALLS


def listed(daemon, **parameters):
    return {event["name"]: event for event in daemon.json("events", **parameters)["events"]}


@pytest.mark.privileged
def test_spellings_and_modifiers_count_the_same_faults(start_daemon, workload):
    daemon = start_daemon(f"""
        [Group app]
        Events=faults,page-faults:u page-faults:k software/config=2,name=by_number/ minor-faults:p
        Thread={workload.pid}
        """)
    workload.do("touch-pages", 3000)
    daemon.wait_for_intervals()
    [row] = rows(daemon.json("summary"), "app")
    counts = row["counts"]
    assert 3000 <= counts["page-faults:u"] < 3050 and 3000 <= counts["minor-faults:p"] < 3050
    assert counts["faults"] == counts["by_number"] == counts["page-faults:u"] + counts["page-faults:k"]
    metrics = daemon.metrics()
    for event, family in {"faults": "page_faults", "page-faults:u": "page_faults_user", "by_number": "by_number",
                          "page-faults:k": "page_faults_kernel", "minor-faults:p": "minor_faults"}.items():
        assert metrics.sum(f"perf_process_{family}_total") == counts[event]
        assert daemon.group("app")["events"][event]["metric"] == f"perf_process_{family}_total"


@pytest.mark.privileged
def test_pmu_alias_and_its_terms_count_alike(start_daemon):
    if not (machine.PMU_DIRECTORY / "msr/events/tsc").exists():
        pytest.skip("no msr PMU")
    daemon = start_daemon("[Group host]\nEvents=msr/tsc/ msr/event=0x00,name=ticks/ cs")
    daemon.wait_for_intervals(20)
    counts = rows(daemon.json("summary"), "host")[0]["counts"]
    assert counts["msr/tsc/"] == pytest.approx(counts["ticks"], rel=0.1) and counts["ticks"] > 10**7
    assert listed(daemon)["msr/tsc/"] == {"name": "msr/tsc/", "kind": "pmu", "encoding": "event=0x00"}


@pytest.mark.tracepoints
def test_event_list_is_what_the_machine_has(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cs")
    events = listed(daemon)
    assert events["context-switches"] == {"name": "context-switches", "kind": "software", "alias": "cs"}
    assert events[CALLS] == {"name": CALLS, "kind": "tracepoint"}
    if not machine.has_hardware_pmu():
        assert not {event["kind"] for event in events.values()} & {"hardware", "cache"}
    assert set(listed(daemon, match="sched:*")) == {name for name in events if name.startswith("sched:")}
    assert set(listed(daemon, match="rr_get")) == {name for name in events if "rr_get" in name}
    assert listed(daemon, match="no such event") == {}


@pytest.mark.tracepoints
def test_tracepoints_count_where_tracefs_is_mounted(start_daemon, workload):
    daemon = start_daemon(f"[Group host]\nEvents={CALLS}", prefix=machine.WITH_TRACEFS)
    workload.do("call", 55)
    assert daemon.count("host", CALLS) == 55


@pytest.mark.tracepoints
def test_tracepoints_count_without_tracefs_and_nothing_is_mounted(start_daemon, start_workload):
    # The workload's mount namespace plays the host.
    workload = start_workload(machine.WITHOUT_TRACEFS)
    mounts = Path(f"/proc/{workload.pid}/mounts")
    before = mounts.read_text()
    assert "tracefs" not in before
    daemon = start_daemon(f"[Group host]\nEvents={CALLS}", prefix=("nsenter", "--mount", f"--target={workload.pid}"))
    workload.do("call", 66)
    assert daemon.count("host", CALLS) == 66
    assert CALLS in listed(daemon)
    assert mounts.read_text() == before
